//! A minimal HTTP/1.1 server on loopback, under the webhook, the fault proxy and the download mirror.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::api::Reply;

pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// Answers a request; `None` drops the connection.
type Handler = dyn Fn(&Request) -> Option<Reply> + Send + Sync;

pub struct Server {
    pub url: String,
    pub port: u16,
    stopped: Arc<AtomicBool>,
    /// A handler runs on another thread, where a failed assertion would pass for a dropped connection.
    has_panicked: Arc<AtomicBool>,
}

impl Server {
    pub fn start(
        tls: Option<Arc<rustls::ServerConfig>>,
        handler: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        Self::on_port(0, tls, handler)
    }

    pub fn on_port(
        port: u16,
        tls: Option<Arc<rustls::ServerConfig>>,
        handler: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", port)).expect("a free port");
        let port = listener.local_addr().expect("a bound address").port();
        let url = format!("{}://127.0.0.1:{port}", if tls.is_some() { "https" } else { "http" });
        let stopped = Arc::new(AtomicBool::new(false));
        let has_panicked = Arc::new(AtomicBool::new(false));
        let flag = has_panicked.clone();
        let handler = move |request: &Request| {
            catch_unwind(AssertUnwindSafe(|| handler(request)))
                .inspect_err(|_| flag.store(true, Ordering::SeqCst))
                .ok()?
        };
        let (handler, stop): (Arc<Handler>, _) = (Arc::new(handler), stopped.clone());
        std::thread::spawn(move || {
            for stream in listener
                .incoming()
                .flatten()
                .take_while(|_| !stop.load(Ordering::SeqCst))
            {
                let tls = tls.clone();
                let handler = handler.clone();
                let _ = stream.set_nodelay(true);
                std::thread::spawn(move || match tls {
                    Some(tls) => serve(
                        rustls::StreamOwned::new(rustls::ServerConnection::new(tls).ok()?, stream),
                        &*handler,
                    ),
                    None => serve(stream, &*handler),
                });
            }
        });
        Self {
            url,
            port,
            stopped,
            has_panicked,
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        assert!(
            std::thread::panicking() || !self.has_panicked.load(Ordering::SeqCst),
            "a handler panicked"
        );
    }
}

fn serve(stream: impl Read + Write, handler: &Handler) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let reply = handler(&read_request(&mut stream)?)?;
        let mut head = format!(
            "HTTP/1.1 {} -\r\ncontent-length: {}\r\n",
            reply.status,
            reply.body.len()
        );
        for (name, value) in &reply.headers {
            if !matches!(name.as_str(), "content-length" | "transfer-encoding") {
                head += &format!("{name}: {value}\r\n");
            }
        }
        stream
            .get_mut()
            .write_all(&[head.as_bytes(), b"\r\n", &reply.body].concat())
            .ok()?;
        stream.get_mut().flush().ok()?;
    }
}

fn read_request(stream: &mut impl BufRead) -> Option<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head).ok()? == 0 {
            return None;
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).ok()?;
    let headers: Vec<(String, String)> = parsed
        .headers
        .iter()
        .map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into_owned()))
        .collect();
    let length = headers
        .iter()
        .find(|(name, _)| name == "content-length")
        .and_then(|(_, value)| value.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body).ok()?;
    Some(Request {
        method: parsed.method?.to_owned(),
        path: parsed.path?.to_owned(),
        headers,
        body,
    })
}
