//! Proxies that put a server far away: one in time, and one that counts how often a client has to wait for it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::control_plane::ControlPlane;
use crate::proxy;
use crate::server::Server;

/// Passes bytes on to the server at `url`, half of `round_trip` late in each direction. It runs until the process ends.
/// Returns its own URL, and a count of its connections.
pub fn delay(url: &str, round_trip: Duration) -> (String, Arc<AtomicUsize>) {
    let connections = Arc::new(AtomicUsize::new(0));
    let count = connections.clone();
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let own = format!("https://{}", listener.local_addr().expect("a bound address"));
    let server = url.trim_start_matches("https://").to_owned();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            count.fetch_add(1, Ordering::SeqCst);
            let server = TcpStream::connect(&server).expect("the server listens");
            for (from, to) in [(&client, &server), (&server, &client)] {
                to.set_nodelay(true).expect("a TCP socket");
                relay(
                    from.try_clone().expect("a socket"),
                    to.try_clone().expect("a socket"),
                    round_trip / 2,
                );
            }
        }
    });
    (own, connections)
}

fn relay(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (sender, receiver) = mpsc::channel::<(Instant, Vec<u8>)>();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    });
    std::thread::spawn(move || {
        for (due, bytes) in receiver {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}

/// A client that has sent nothing for this long is waiting.
const QUIET: Duration = Duration::from_millis(600);

/// Holds every answer until the client has no more to ask, and then gives them all at once. Each time is one round trip.
pub struct Lockstep {
    pub server: Server,
    state: Arc<(Mutex<State>, Condvar)>,
}

struct State {
    round_trips: usize,
    unanswered: usize,
    last_request: Instant,
}

impl Lockstep {
    pub fn start(plane: &ControlPlane) -> Self {
        let first = State {
            round_trips: 0,
            unanswered: 0,
            last_request: Instant::now(),
        };
        let state = Arc::new((Mutex::new(first), Condvar::new()));
        let shared = state.clone();
        let server = proxy::start(plane, move |_, forward| {
            let (lock, released) = &*shared;
            let mut state = lock.lock().unwrap();
            state.unanswered += 1;
            state.last_request = Instant::now();
            drop(state);
            let reply = forward();
            let mut state = lock.lock().unwrap();
            state.unanswered -= 1;
            let round_trip = state.round_trips;
            while state.round_trips == round_trip {
                if state.unanswered == 0 && state.last_request.elapsed() >= QUIET {
                    state.round_trips += 1;
                    released.notify_all();
                } else {
                    state = released.wait_timeout(state, QUIET / 4).unwrap().0;
                }
            }
            reply
        });
        Self { server, state }
    }

    /// How many there were since this was last asked.
    pub fn take_round_trips(&self) -> usize {
        std::mem::take(&mut self.state.0.lock().unwrap().round_trips)
    }
}
