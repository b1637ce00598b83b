//! kubectl's ways of reaching a cluster, and its manners.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use harness::api::Reply;
use harness::control_plane::ControlPlane;
use harness::plugin::Run;
use harness::server::Server;
use harness::{schemaless_crd, text, until, with, yaml};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use serde_json::{Value, json};

use crate::world::World;

pub fn tests() -> Vec<crate::Test> {
    crate::tests![
        a_list_of_kubeconfigs_is_merged,
        flags_override_the_kubeconfig,
        a_token_file_beats_a_token,
        a_credential_plugin_is_run_and_its_output_is_never_shown,
        a_credential_plugin_runs_once_and_again_when_it_must,
        no_spinner_is_drawn_over_a_credential_plugins_prompt,
        a_credential_plugin_that_waits_holds_up_no_other_context,
        a_credential_plugin_that_never_ends_is_an_error_of_its_context,
        credential_plugins_take_turns_at_the_terminal,
        a_kuberc_is_found_and_judged_as_by_kubectl,
        flags_stand_in_for_what_a_kubeconfig_lacks,
        every_client_key_that_kubectl_takes_is_taken,
        a_proxy_is_given_its_password,
        compression_can_be_switched_off,
        a_redirect_is_followed_and_a_throttle_waited_out,
        an_oidc_token_is_used_as_it_is_stored,
        a_bad_kubeconfig_is_named_and_not_quoted,
        proxies_are_chosen_as_by_kubectl,
        no_token_travels_in_the_clear,
        impersonation_is_sent_in_the_clear_too,
        a_dead_api_is_named_and_never_asked,
        warnings_are_shown_once,
        colour_and_pipes_are_respected,
        words_are_completed,
        requests_do_not_grow_with_objects,
    ]
}

pub fn crds() -> Vec<Value> {
    let mut relic = schemaless_crd("example.com/v1", "Relic");
    relic["spec"]["versions"][0] = with(
        &relic["spec"]["versions"][0],
        "{deprecated: true, deprecationWarning: use a Site}",
    );
    vec![relic]
}

const SHOW: &str = "show site/shop -o name";

/// An administrator's kubeconfig with these changes to its cluster and its user.
fn config(world: &World, cluster: &str, user: &str) -> Value {
    let mut config = world.plane.kubeconfig(&world.api.url, &world.namespace, None);
    config["clusters"][0]["cluster"] = with(&config["clusters"][0]["cluster"], cluster);
    config["users"][0]["user"] = with(&config["users"][0]["user"], user);
    config
}

fn token(world: &World) -> String {
    text(&config(world, "{}", "{}")["users"][0]["user"]["token"]).into()
}

fn run(world: &World, config: &Value, arguments: &str, variables: &[(&str, &str)]) -> Run {
    world.plugin.set_kubeconfig(config);
    Run::of(
        world
            .plugin
            .command(&format!("{SHOW} {arguments}"))
            .envs(variables.iter().copied())
            .spawn()
            .unwrap(),
    )
    .never_says(&token(world))
    .never_says("PLANTED")
}

fn a_list_of_kubeconfigs_is_merged(world: &World) {
    world.site("shop", "{}");
    let wrapped: Vec<String> = world
        .plane
        .ca_bundle()
        .as_bytes()
        .chunks(64)
        .map(|line| String::from_utf8_lossy(line).into())
        .collect();
    let cluster = json!({"certificate-authority-data": wrapped.join("\n"), "tls-server-name": ""});
    world
        .plugin
        .write("second", config(world, &cluster.to_string(), "{}").to_string());
    world.plugin.write("first", "current-context: ''");
    world.plugin.write("empty", "");
    run(world, &json!({}), "", &[("KUBECONFIG", "gone:empty:first::second")]).exits(0);
    let mut nowhere = config(world, "{}", "{}");
    nowhere["contexts"][0]["context"]["namespace"] = json!("");
    run(world, &nowhere, "", &[])
        .exits(2)
        .says("Site default/shop was not found");
}

fn flags_override_the_kubeconfig(world: &World) {
    world.site("shop", "{}");
    let url = &world.api.url;
    let token = token(world);
    let namespace = &world.namespace;
    let wrong = config(
        world,
        "{server: 'https://127.0.0.1:1', certificate-authority-data: null}",
        "token: PLANTED",
    );
    run(world, &wrong, "", &[]).exits(2).says("https://127.0.0.1:1");
    run(world, &wrong, &format!("--server {url} --token {token}"), &[])
        .exits(2)
        .says("certificate");
    run(
        world,
        &wrong,
        &format!("--server {url} --insecure-skip-tls-verify"),
        &[],
    )
    .exits(2)
    .says("did not accept the credentials");
    run(
        world,
        &json!({}),
        &format!(
            "-s {} --token {token} --insecure-skip-tls-verify -n {namespace}",
            url.trim_start_matches("https://")
        ),
        &[],
    )
    .exits(0);
    let mut two = config(world, "{}", "{}");
    for (list, other) in [("clusters", &wrong["clusters"][0]), ("users", &wrong["users"][0])] {
        two[list] = json!([two[list][0], with(other, "name: wrong")]);
    }
    run(world, &two, "--user wrong", &[])
        .exits(2)
        .says("did not accept the credentials");
    run(world, &two, "--cluster wrong", &[]).exits(2).says("127.0.0.1:1");
    run(world, &two, "--context tset", &[])
        .exits(2)
        .says("did you mean \"test\"");
    run(world, &two, "--tls-server-name other.example", &[])
        .exits(2)
        .says("certificate");
    run(world, &two, "--as someone", &[])
        .exits(2)
        .says("User \"someone\" cannot get");
    run(
        world,
        &two,
        "--as someone --as-group system:masters --request-timeout 5s",
        &[],
    )
    .exits(0);
}

fn a_token_file_beats_a_token(world: &World) {
    world.site("shop", "{}");
    for ending in ["", "\n"] {
        world.plugin.write(".kube/token", token(world) + ending);
        run(
            world,
            &config(world, "{}", "{token: PLANTED, tokenFile: token}"),
            "",
            &[],
        )
        .exits(0);
    }
}

/// Makes these shell commands the credential plugin `./login`.
fn write_login(world: &World, script: &str) {
    world.plugin.write(".kube/login", format!("#!/bin/sh\n{script}"));
    std::fs::set_permissions(
        world.plugin.home.path().join(".kube/login"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
}

fn a_credential_plugin_runs_once_and_again_when_it_must(world: &World) {
    world.site("shop", "{}");
    let soon = jiff::Timestamp::now() + std::time::Duration::from_secs(58);
    let status = |expires: &str| json!({"status": {"token": token(world), "expirationTimestamp": expires}});
    let expired = status("2020-01-01T00:00:00Z");
    let fresh = status(&soon.to_string());
    let script = format!(
        "echo Visit the login page >&2\n[ -z \"$ONCE\" ] || mkdir ran || exit 1\nif [ -n \"$STALE\" ] && [ ! -e seen ]; then : >seen; echo '{expired}'; else echo '{fresh}'; fi"
    );
    write_login(world, &script);
    let exec = "{token: '', exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login}}";
    let logins = |cluster: &str, variables: &[(&str, &str)], status: i32| {
        run(world, &config(world, cluster, exec), "", variables)
            .exits(status)
            .stderr
            .matches("Visit the login page")
            .count()
    };
    assert_eq!((logins("{}", &[], 0), logins("{}", &[("STALE", "1")], 0)), (1, 2));

    let refuses = |times: usize| {
        let seen = std::sync::atomic::AtomicUsize::new(0);
        harness::proxy::start(&world.plane, move |request, forward| {
            let is_refused =
                request.path.ends_with("/sites/shop") && seen.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < times;
            if is_refused {
                Some(harness::proxy::failure(401, "Unauthorized"))
            } else {
                forward()
            }
        })
    };
    let once = refuses(1);
    let always = refuses(usize::MAX);
    assert_eq!(logins(&format!("server: '{}'", once.url), &[], 0), 2);
    assert_eq!(logins(&format!("server: '{}'", always.url), &[], 2), 2);

    // A renewal that fails is not tried again for each request that was under way.
    let refuses_lists = harness::proxy::start(&world.plane, |request, forward| {
        if request.path.contains("limit=") {
            Some(harness::proxy::failure(401, "Unauthorized"))
        } else {
            forward()
        }
    });
    assert_eq!(
        logins(&format!("server: '{}'", refuses_lists.url), &[("ONCE", "1")], 3),
        2
    );
    let refuses_all = harness::proxy::start(&world.plane, |_, _| Some(harness::proxy::failure(401, "Unauthorized")));
    assert_eq!(logins(&format!("server: '{}'", refuses_all.url), &[], 2), 2);

    let allow = |command: &str| {
        world.plugin.write(".kube/kuberc", format!("{{kind: Preference, credentialPluginPolicy: Allowlist, credentialPluginAllowlist: [{{command: {command}}}]}}"))
    };
    allow("other");
    assert_eq!((logins("{}", &[], 2), logins("{}", &[("KUBERC", "off")], 0)), (0, 1));
    allow(&world.plugin.home.path().join(".kube/login").display().to_string());
    assert_eq!(logins("{}", &[], 0), 1);
}

fn no_spinner_is_drawn_over_a_credential_plugins_prompt(world: &World) {
    world.site("shop", "{}");
    let credential = json!({"status": {"token": token(world)}});
    write_login(
        world,
        &format!("printf Code: >&2\nsleep 2\necho thanks >&2\necho '{credential}'"),
    );
    let has_refused = std::sync::atomic::AtomicBool::new(false);
    let proxy = harness::proxy::start(&world.plane, move |request, forward| {
        if request.path.ends_with("/sites/shop") && !has_refused.swap(true, std::sync::atomic::Ordering::SeqCst) {
            // Long enough for the spinner to start.
            std::thread::sleep(std::time::Duration::from_secs(2));
            return Some(harness::proxy::failure(401, "Unauthorized"));
        }
        forward()
    });
    let exec = "{token: '', exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login}}";
    world
        .plugin
        .set_kubeconfig(&config(world, &format!("server: '{}'", proxy.url), exec));
    let shown = crate::team::on_terminal(world, "stty cols 80 rows 24; TERM=xterm", "show site/shop", "");
    let screen = shown.exits(0).says("reading and comparing").stdout;
    assert_eq!(screen.matches("Code:thanks").count(), 2, "{screen}");
}

/// Sets a kubeconfig with a context for each of these servers. Each logs in with `./login NAME`.
fn set_contexts(world: &World, servers: &[(&str, &str)]) {
    let usual = config(world, "{}", "{}");
    let mut clusters = Vec::new();
    let mut users = Vec::new();
    let mut contexts = Vec::new();
    for (name, server) in servers {
        let cluster = with(&usual["clusters"][0]["cluster"], &format!("server: '{server}'"));
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "./login", "args": [name]});
        clusters.push(json!({"name": name, "cluster": cluster}));
        users.push(json!({"name": name, "user": {"exec": exec}}));
        contexts.push(json!({"name": name, "context": {"cluster": name, "user": name, "namespace": world.namespace}}));
    }
    world
        .plugin
        .set_kubeconfig(&json!({"clusters": clusters, "users": users, "contexts": contexts}));
}

fn print_credential(world: &World) -> String {
    format!("echo '{}'", json!({"status": {"token": token(world)}}))
}

fn a_credential_plugin_that_waits_holds_up_no_other_context(world: &World) {
    world.site("shop", "{}");
    let mark = world.plugin.home.path().join("b-was-read");
    let marking = harness::proxy::start(&world.plane, move |request, forward| {
        if request.path.ends_with("/sites/shop") {
            std::fs::write(&mark, "").unwrap();
        }
        forward()
    });
    set_contexts(world, &[("a", &world.api.url), ("b", &marking.url)]);
    let wait = "for _ in $(seq 200); do [ -e b-was-read ] || sleep 0.1; done; rm b-was-read || exit 1";
    let credential = print_credential(world);
    write_login(world, &format!("if [ $1 = a ]; then {wait}; fi\n{credential}"));
    let show = "show site/shop --all-contexts";
    world.plugin.run(show).exits(0).says("2 resources");

    // Here it is the renewal that waits, since the first credential of `a` has expired.
    let expired = json!({"status": {"token": "old", "expirationTimestamp": "2020-01-01T00:00:00Z"}});
    let first = format!("[ -e renewing ] || {{ : >renewing; echo '{expired}'; exit; }}");
    write_login(world, &format!("if [ $1 = a ]; then {first}; {wait}; fi\n{credential}"));
    world.plugin.run(show).exits(0).says("2 resources");
}

fn a_credential_plugin_that_never_ends_is_an_error_of_its_context(world: &World) {
    world.site("shop", "{}");
    set_contexts(world, &[("a", &world.api.url), ("b", &world.api.url)]);
    // The loop is a process of its own, which ends only when nobody reads its standard error.
    let wait = "(while echo Visit the login page >&2; do sleep 1; done)";
    write_login(
        world,
        &format!("if [ $1 = a ]; then {wait}; fi\n{}", print_credential(world)),
    );
    let shown = world
        .plugin
        .run("show site/shop --all-contexts --request-timeout 5s -o json");
    let report = shown.says("Visit the login page").json();
    let [a, b] = [0, 1].map(|index| &report["contexts"][index]);
    assert!(text(&a["error"]).contains("login did not end within 5s"), "{a}");
    assert_eq!(b["summary"]["resources"], 1, "{b}");
}

fn credential_plugins_take_turns_at_the_terminal(world: &World) {
    world.site("shop", "{}");
    set_contexts(world, &[("a", &world.api.url), ("b", &world.api.url)]);
    let ask = "printf \"Code for $1:\" >&2\nread code\nsleep 1.5\necho \"got $code\" >&2";
    write_login(world, &format!("{ask}\n{}", print_credential(world)));
    let show = "show site/shop --all-contexts";
    let shown = crate::team::on_terminal(world, "stty -echo cols 80 rows 24; TERM=xterm", show, "one\ntwo\n");
    shown.exits(0).says("Code for a:got one").says("Code for b:got two");
}

fn a_kuberc_is_found_and_judged_as_by_kubectl(world: &World) {
    world.site("shop", "{}");
    write_login(world, &print_credential(world));
    let exec = "{token: '', exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login}}";
    let show = |flags: &str, variable: &str| run(world, &config(world, "{}", exec), flags, &[("KUBERC", variable)]);
    world.plugin.write(".kube/kuberc", "kind: Preference\naliases: [");
    world.plugin.write("open", "kind: Preference");
    world.plugin.write(
        "closed",
        "{kind: Preference, credentialPluginAllowlist: [{command: other}]}",
    );
    show("", "")
        .exits(0)
        .says("warning: the kuberc is ignored")
        .says("kuberc:2:");
    show("", ".kube/kuberc").exits(2).says("cannot use the kuberc");
    show("", "absent").exits(0).never_says("warning");
    show("--kuberc absent", "").exits(2).says("cannot read absent");
    show("--kuberc open", "closed").exits(0).never_says("warning");
    show("--kuberc closed", "open")
        .exits(2)
        .says("without credentialPluginPolicy: Allowlist");
    show("--kuberc closed", "off").exits(2).says("together with KUBERC=off");
}

fn flags_stand_in_for_what_a_kubeconfig_lacks(world: &World) {
    world.site("shop", "{}");
    let server = format!("--server {}", world.api.url);
    let token = format!("--token {}", token(world));
    let named = config(world, "tls-server-name: other.example", "{}");
    run(world, &named, "", &[]).exits(2).says("certificate");
    run(world, &named, &server, &[]).exits(0);

    let mut unfinished = config(world, "{}", "{}");
    let others = [
        json!({"name": "bare", "context": {"user": "test"}}),
        json!({"context": {}}),
    ];
    unfinished["contexts"].as_array_mut().unwrap().extend(others);
    run(world, &unfinished, "--cache-dir cache", &[]).exits(0);
    run(world, &unfinished, "--context bare", &[])
        .exits(2)
        .says("the context \"bare\" names no cluster");

    unfinished["users"] = json!([]);
    run(world, &unfinished, "", &[]).exits(2).says("has no user \"test\"");
    run(world, &unfinished, &token, &[]).exits(0);
    run(world, &unfinished, &format!("{token} --user gone"), &[])
        .exits(2)
        .says("has no user \"gone\"");
    unfinished["clusters"] = json!([]);
    run(
        world,
        &unfinished,
        &format!("{token} {server} --insecure-skip-tls-verify"),
        &[],
    )
    .exits(0);
}

fn refusal(message: &str) -> Option<Reply> {
    Some(Reply::new(400, &json!({"kind": "Status", "message": message})))
}

fn every_client_key_that_kubectl_takes_is_taken(world: &World) {
    let p521 = || KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, p521()).unwrap();
    let certify = |key: &KeyPair| {
        let subject = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
        subject.signed_by(key, &authority).unwrap()
    };
    let mut roots = rustls::RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let server_key = p521();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier.build().unwrap())
        .with_single_cert(vec![certify(&server_key).into()], server_key.into())
        .unwrap();
    let server = Server::start(Some(tls.into()), |_| refusal("the handshake succeeded"));
    world.plugin.write("ca.pem", authority.pem());
    // A key of this size takes up to a minute to make. It was made for this test, and guards nothing.
    let rsa = KeyPair::from_pem(include_str!("rsa-8192-test-key.pem")).unwrap();
    for key in [p521(), rsa] {
        world.plugin.write("client.pem", certify(&key).pem());
        world.plugin.write("key.pem", key.serialize_pem());
        let files = "--certificate-authority ca.pem --client-certificate client.pem --client-key key.pem";
        run(world, &json!({}), &format!("--server {} {files}", server.url), &[])
            .exits(2)
            .says("the handshake succeeded");
    }
}

fn a_redirect_is_followed_and_a_throttle_waited_out(world: &World) {
    world.site("shop", "{}");
    let api = world.api.clone();
    let throttled = std::sync::atomic::AtomicUsize::new(0);
    let _proxy = world.intercept(move |request, forward| {
        let (mut reply, header) = if let Some(path) = request.path.strip_prefix("/moved") {
            return Some(api.read(path));
        } else if !request.path.ends_with("/sites/shop") {
            return forward();
        } else if throttled.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 8 {
            (
                harness::proxy::failure(429, "TooManyRequests"),
                ("retry-after".into(), "1".into()),
            )
        } else {
            (
                Reply::new(307, &Value::Null),
                ("location".into(), format!("/moved{}", request.path)),
            )
        };
        reply.headers.push(header);
        Some(reply)
    });
    world.plugin.run("show site/shop").exits(0).says("1 resource");
}

fn a_credential_plugin_is_run_and_its_output_is_never_shown(world: &World) {
    world.site("shop", "{}");
    let exec = "{token: '', exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login, interactiveMode: IfAvailable, installHint: Get login from the wiki.}}";
    let attempt = |script: &str| {
        write_login(world, script);
        run(world, &config(world, "{}", exec), "", &[])
    };
    run(world, &config(world, "{}", exec), "", &[])
        .exits(2)
        .says("login")
        .says("Get login from the wiki.");
    attempt("echo PLANTED; exit 3").exits(2).says("failed (exit status: 3)");
    attempt("echo PLANTED").exits(2).says("printed no valid ExecCredential");
    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token(world)}});
    attempt(&format!(
        "case $KUBERNETES_EXEC_INFO in *'\"interactive\":false'*) echo '{credential}' ;; esac"
    ))
    .exits(0);
}

fn an_oidc_token_is_used_as_it_is_stored(world: &World) {
    world.site("shop", "{}");
    let user = |stored: &str| {
        config(
            world,
            "{}",
            &format!("{{token: null, auth-provider: {{name: oidc, config: {{refresh-token: PLANTED, {stored}}}}}}}"),
        )
    };
    run(world, &user(&format!("id-token: '{}'", token(world))), "", &[]).exits(0);
    run(world, &user(""), "", &[]).exits(2).says("run any kubectl command");
}

fn a_bad_kubeconfig_is_named_and_not_quoted(world: &World) {
    // With a kubeconfig at hand, however bad, a pod's own credentials are not tried.
    let in_pod = [
        ("KUBECONFIG", "bad"),
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
        ("KUBERNETES_SERVICE_PORT", "1"),
    ];
    for (content, cause) in [
        (&b"users:\n- user: {token: PLANTED\n  x: ["[..], "bad:"),
        (b"users: {token: PLANTED}", "bad is not a kubeconfig"),
        (b"\xff\xfea\0b", "is not valid UTF-16LE text"),
    ] {
        world.plugin.write("bad", content);
        run(world, &json!({}), "", &in_pod).exits(2).says(cause);
    }
    run(world, &json!({}), "", &[]).exits(2).says("no kubeconfig was found");
    run(world, &config(world, "server: 'ftp://127.0.0.1'", "{}"), "", &[])
        .exits(2)
        .says("not an http or https URL");
}

/// A proxy that leads to `server` whatever it is asked for. It notes what `greet` says of each client, and drops a
/// client for which `greet` returns `None`.
fn proxy_to(server: &str, greet: fn(&TcpStream) -> Option<String>) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let address = listener.local_addr().unwrap().to_string();
    let log = asked.clone();
    let server = server.split_once("://").unwrap().1.to_owned();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Some(greeting) = greet(&client) else { continue };
            log.lock().unwrap().push(greeting);
            let upstream = TcpStream::connect(&server).unwrap();
            for (mut from, mut to) in [
                (client.try_clone().unwrap(), upstream.try_clone().unwrap()),
                (upstream, client),
            ] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (address, asked)
}

/// Answers a CONNECT, and returns its head.
fn greet_http(mut client: &TcpStream) -> Option<String> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
    Some(head.join("\n"))
}

/// Answers as a SOCKS5 proxy whose password is `PLANTED@1`, and returns the user and the host that was asked for.
fn greet_socks(mut client: &TcpStream) -> Option<String> {
    let methods = read_counted(client, 1)?;
    client
        .write_all(&[5, if methods.contains(&2) { 2 } else { 255 }])
        .ok()?;
    let user = read_counted(client, 1)?;
    let is_right = read_counted(client, 0)? == b"PLANTED@1";
    client.write_all(&[1, u8::from(!is_right)]).ok()?;
    let host = read_counted(client, 4)?;
    client.read_exact(&mut [0; 2]).ok()?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).ok()?;
    String::from_utf8([user, host].join(&b' ')).ok()
}

/// Skips some bytes, and then reads a length and that many bytes.
fn read_counted(mut client: &TcpStream, skipped: usize) -> Option<Vec<u8>> {
    let mut head = vec![0; skipped + 1];
    client.read_exact(&mut head).ok()?;
    let mut bytes = vec![0; head[skipped].into()];
    client.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

fn a_proxy_is_given_its_password(world: &World) {
    world.site("shop", "{}");
    let through = |proxy: String| {
        let cluster = json!({"server": "https://cluster.invalid", "tls-server-name": "127.0.0.1", "proxy-url": proxy});
        run(world, &config(world, &cluster.to_string(), "{}"), "", &[])
    };
    let (socks, asked) = proxy_to(&world.api.url, greet_socks);
    through(format!("socks5://me:PLANTED%401@{socks}")).exits(0);
    assert_eq!(asked.lock().unwrap()[0], "me cluster.invalid");
    through(format!("socks5://me:PLANTED@{socks}"))
        .exits(2)
        .says("through the proxy 127.0.0.1: SOCKS error: credentials not accepted");
    through(format!("socks4://me:PLANTED@{socks}"))
        .exits(2)
        .says("socks4://, which is not supported");

    let (http, asked) = proxy_to(&world.api.url, greet_http);
    through(format!("http://me:PLANTED%401@{http}")).exits(0);
    assert_eq!(
        asked.lock().unwrap()[0],
        "CONNECT cluster.invalid:443 HTTP/1.1\nHost: cluster.invalid:443\nProxy-Authorization: Basic bWU6UExBTlRFREAx"
    );
}

fn compression_can_be_switched_off(world: &World) {
    let server = Server::start(None, |request| {
        let is_asked = request
            .headers
            .iter()
            .any(|(name, value)| name == "accept-encoding" && value.contains("gzip"));
        refusal(&format!("gzip: {is_asked}"))
    });
    // A server on loopback is never asked to compress, so this one is reached by a name that only the proxy is given.
    let (proxy, _) = proxy_to(&server.url, greet_http);
    let far = config(
        world,
        &format!("{{server: 'http://cluster.invalid', proxy-url: 'http://{proxy}'}}"),
        "{}",
    );
    run(world, &far, "", &[]).says("gzip: true");
    run(world, &far, "--disable-compression=false", &[]).says("gzip: true");
    run(world, &far, "--disable-compression", &[]).says("gzip: false");
}

fn proxies_are_chosen_as_by_kubectl(world: &World) {
    world.site("shop", "{}");
    let (proxy, asked) = proxy_to(&world.api.url, greet_http);
    let was_used = || !std::mem::take(&mut *asked.lock().unwrap()).is_empty();
    run(world, &config(world, "{}", "{}"), "", &[("HTTPS_PROXY", &proxy)]).exits(0);
    assert!(!was_used());
    run(
        world,
        &config(world, &format!("proxy-url: 'http://{proxy}'"), "{}"),
        "",
        &[("NO_PROXY", "127.0.0.1")],
    )
    .exits(0);
    assert!(was_used());
    // An address that is not a loopback one by its spelling, and that Linux keeps on this machine all the same.
    let far = config(
        world,
        &format!(
            "{{server: '{}', tls-server-name: 127.0.0.1}}",
            world.api.url.replace("127.0.0.1", "0.0.0.0")
        ),
        "{}",
    );
    run(world, &far, "", &[("HTTPS_PROXY", &proxy)]).exits(0);
    assert!(was_used());
    run(
        world,
        &far,
        "",
        &[("HTTPS_PROXY", &proxy), ("NO_PROXY", "other.example,0.0.0.0/8")],
    )
    .exits(0);
    assert!(!was_used());
    run(
        world,
        &far,
        "",
        &[("HTTPS_PROXY", &proxy), ("NO_PROXY", "<local>,other.example,")],
    )
    .exits(0);
    assert!(was_used());
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    run(world, &far, "", &[("HTTPS_PROXY", &closed)])
        .exits(2)
        .says("through the proxy 127.0.0.1");
}

fn no_token_travels_in_the_clear(world: &World) {
    let server = Server::start(None, |request| {
        assert!(request.headers.iter().all(|(name, _)| name != "authorization"));
        Some(Reply::new(401, &json!({})))
    });
    run(
        world,
        &config(world, &format!("server: '{}'", server.url), "{}"),
        "--token PLANTED",
        &[],
    )
    .exits(2)
    .says("did not accept the credentials");
}

fn impersonation_is_sent_in_the_clear_too(world: &World) {
    let server = Server::start(None, |request| {
        let is_sent = request
            .headers
            .iter()
            .any(|(name, value)| name == "impersonate-user" && value == "viewer");
        Some(Reply::new(if is_sent { 401 } else { 500 }, &json!({})))
    });
    run(
        world,
        &config(world, &format!("server: '{}'", server.url), "as: viewer"),
        "",
        &[],
    )
    .exits(2)
    .says("did not accept the credentials");
}

/// A dead API stalls the garbage collector, so it has a cluster to itself.
fn a_dead_api_is_named_and_never_asked(_: &World) {
    let world = World::new(&Arc::new(
        ControlPlane::without_controllers(&crate::world::crds()).unwrap(),
    ));
    let service = "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}, spec: {group: dead.example.com, version: v1,
        groupPriorityMinimum: 100, versionPriority: 100, insecureSkipTLSVerify: true, service: {namespace: default, name: gone}}}";
    world.api.create("test", &yaml(service));
    world.site("shop", "{}");
    until("discovery to know", || {
        world.plugin.run("show").stderr.contains("dead.example.com/v1")
    });
    world
        .plugin
        .run("show -A")
        .exits(0)
        .says("these APIs are not answering");
    assert!(
        world
            .plane
            .audit(&world.namespace)
            .iter()
            .all(|(_, uri)| !uri.contains("dead.example.com"))
    );
}

fn warnings_are_shown_once(world: &World) {
    for name in ["a", "b"] {
        world.api.create(
            "test",
            &world.place(json!({"apiVersion": "example.com/v1", "kind": "Relic", "metadata": {"name": name}})),
        );
    }
    assert_eq!(
        world.plugin.run("show relic a b").exits(0).stderr,
        "warning: use a Site\n"
    );
}

fn colour_and_pipes_are_respected(world: &World) {
    world.site("shop", "{}");
    let is_coloured = |variables: &[(&str, &str)]| {
        Run::of(
            world
                .plugin
                .command("show sites")
                .envs(variables.iter().copied())
                .spawn()
                .unwrap(),
        )
        .stdout
        .contains('\x1b')
    };
    assert!(
        is_coloured(&[("CLICOLOR_FORCE", "1")])
            && !is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
            && !is_coloured(&[])
    );
    for arguments in ["show sites", "snapshot sites", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Run::of(
            world
                .plugin
                .command(arguments)
                .stdout(Stdio::from(writer))
                .spawn()
                .unwrap(),
        )
        .exits(0)
        .never_says("error");
    }
}

fn words_are_completed(world: &World) {
    ["shop", "till"]
        .into_iter()
        .for_each(|name| drop(world.site(name, "{}")));
    let home = world.plugin.home.path();
    for name in ["kubectl-drift", "kubectl_complete-drift"] {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_kubectl-drift"), home.join(name)).unwrap();
    }
    let complete = |line: &str| {
        let mut kubectl = std::process::Command::new(world.plane.binaries.join("kubectl"));
        let output = kubectl
            .env_clear()
            .env("HOME", home)
            .env("PATH", home)
            .args(["__complete", "drift"])
            .args(line.split(' '))
            .output()
            .unwrap();
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .map(|line| line.split('\t').next().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(complete("s"), "show snapshot :4");
    assert_eq!(complete("fix --rec"), "--recreate :4");
    assert_eq!(complete("show -o y"), "yaml :4");
    assert_eq!(complete("show --context "), "test :4");
    assert_eq!(complete("show -v sit"), "sites.example.com :4");
    assert_eq!(complete("show site/s"), "site/shop :4");
    assert_eq!(complete("learn sites shop "), "till :4");
    assert_eq!(complete("show -n default sites "), ":4");
    assert_eq!(complete("show -n kube-sy"), "kube-system :4");
    assert_eq!(complete("show --server https://127.0.0.1:1 sit"), ":4");
}

fn requests_do_not_grow_with_objects(world: &World) {
    let named = |name: &str| with(&crate::shop::config_map(), &format!("metadata: {{name: '{name}'}}"));
    world.want(&[&named("${metadata.name}")]);
    let requests = |numbers: std::ops::Range<u32>| {
        numbers
            .map(|number| format!("shop-{number}"))
            .for_each(|name| drop(world.child(&world.site(&name, "{}"), &named(&name))));
        let before = world.plane.audit(&world.namespace).len();
        world.show("").exits(0);
        // Other tests add kinds, and the search for children lists each.
        let requests = world.plane.audit(&world.namespace).split_off(before);
        requests
            .iter()
            .filter(|(_, uri)| uri.contains("/sites") || uri.contains("/configmaps"))
            .count()
    };
    assert_eq!(requests(0..40), requests(40..100));
}
