//! A network that loses things, and servers that pretend.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use plumb_store::{Condition, Store};
use plumb_testkit::{Request, Server, Verdict, relay, s3_url};

#[tokio::test]
async fn faults_on_the_way_to_s3_are_survived_or_found_out() {
    let Some(server) = Server::s3() else { return };
    a_write_whose_reply_was_lost_counts(&server).await;
    a_busy_server_is_tried_again(&server).await;
    a_refusal_is_not_tried_again(&server).await;
    ignored_conditions_are_found_out(&server).await;
}

/// Gives `verdict` to the first `count` writes.
fn on_first_writes(count: usize, verdict: fn() -> Verdict) -> impl Fn(&mut Request) -> Verdict {
    let seen = AtomicUsize::new(0);
    move |request| {
        let chosen = request.line.starts_with("PUT") && seen.fetch_add(1, Ordering::SeqCst) < count;
        if chosen { verdict() } else { Verdict::Pass }
    }
}

async fn a_write_whose_reply_was_lost_counts(server: &Server) {
    let mut condition = Condition::Absent;
    for text in ["created", "replaced"] {
        let store =
            crate::open(&s3_url(relay(server.port, on_first_writes(1, || Verdict::LoseReply))), server).await;
        let version = store.put("lost", text.into(), condition).await.unwrap().expect("its own write");
        assert_eq!(store.get("lost").await.unwrap().unwrap().version, version);
        condition = Condition::Unchanged(version);
    }
}

async fn a_busy_server_is_tried_again(server: &Server) {
    let store =
        crate::open(&s3_url(relay(server.port, on_first_writes(9, || Verdict::Answer(503)))), server).await;
    assert!(store.put("busy", "x".into(), Condition::Absent).await.unwrap().is_some());
}

async fn a_refusal_is_not_tried_again(server: &Server) {
    let store =
        crate::open(&s3_url(relay(server.port, on_first_writes(1, || Verdict::Answer(403)))), server).await;
    let failure = store.put("denied", "x".into(), Condition::Always).await.unwrap_err();
    assert!(failure.message.starts_with("cannot write `s3://state/team/denied`"), "{failure}");
    assert!(failure.hint.unwrap().contains("credentials"));
}

async fn ignored_conditions_are_found_out(server: &Server) {
    for ignored in ["if-match", "if-none-match"] {
        let port = relay(server.port, move |request| {
            request.headers.retain(|(name, _)| name != ignored);
            Verdict::Pass
        });
        let store = crate::open(&s3_url(port), server).await;
        store.put("probe", "x".into(), Condition::Always).await.unwrap();
        assert!(!store.honours_conditions("probe", "x".into()).await.unwrap(), "{ignored}");
    }
}

/// A store whose server gives each of these statuses and error codes in turn, and then success.
async fn scripted(scheme: &str, answers: Vec<(u16, &'static str)>) -> Arc<dyn Store> {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = server.server_addr().to_string();
    std::thread::spawn(move || {
        let answers = answers.into_iter().chain(std::iter::repeat((200, "")));
        for ((status, code), request) in answers.zip(server.incoming_requests()) {
            let body =
                if status == 200 { String::new() } else { format!("<Error><Code>{code}</Code></Error>") };
            let tag: tiny_http::Header = "ETag: \"1\"".parse().unwrap();
            let response = tiny_http::Response::from_string(body).with_status_code(status).with_header(tag);
            request.respond(response).unwrap();
        }
    });
    let url = match scheme {
        "s3" => format!("s3://state?region=r&endpoint=http://{address}"),
        _ => format!("azblob://state?storage_account=a&protocol=http&domain={address}"),
    };
    let keys =
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AZURE_STORAGE_KEY"].map(|name| (name, "dGVzdA=="));
    plumb_store::open(&url, &crate::environment(keys)).await.unwrap()
}

#[tokio::test]
async fn a_conflict_that_s3_says_to_retry_is_not_a_lost_race() {
    let store = scripted("s3", vec![(409, "ConditionalRequestConflict"); 5]).await;
    assert!(store.put("key", "x".into(), Condition::Absent).await.unwrap().is_some());
}

#[tokio::test]
async fn a_lasting_refusal_is_named_at_once() {
    let refusals = [
        ("s3", 400, "ExpiredToken"),
        ("azblob", 412, "LeaseIdMissing"),
        ("azblob", 409, "BlobImmutableDueToPolicy"),
    ];
    for (scheme, status, code) in refusals {
        let store = scripted(scheme, vec![(status, code)]).await;
        let failure = store.put("key", "x".into(), Condition::Absent).await.unwrap_err();
        assert!(failure.message.contains(code), "{failure}");
    }
}

#[tokio::test]
async fn a_missing_bucket_is_not_a_missing_object() {
    for (scheme, code) in [("s3", "NoSuchBucket"), ("azblob", "ContainerNotFound")] {
        let store = scripted(scheme, vec![(404, "NoSuchKey"), (404, code)]).await;
        assert!(store.get("key").await.unwrap().is_none());
        assert!(store.get("key").await.unwrap_err().message.contains(code));
    }
}

#[tokio::test]
async fn a_database_that_never_answers_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://me@{}/x?sslmode=disable&connect_timeout=1", silent.local_addr().unwrap());
    let store = plumb_store::open(&url, &crate::environment([])).await.unwrap();
    assert!(store.get("key").await.unwrap_err().message.contains("did not answer within 1 s"));
}

#[tokio::test]
async fn a_database_url_that_would_weaken_tls_or_show_a_password_is_refused() {
    let refusals = [
        ("me@127.0.0.1/x?sslrootcert=system&sslmode=require", "needs `sslmode=verify-full`"),
        ("me@127.0.0.1/x?sslcert=me.pem", "must be given together"),
        ("localhost:12/hush@127.0.0.1/x", "an `@` after its host"),
    ];
    for (rest, words) in refusals {
        let opened = plumb_store::open(&format!("postgres://{rest}"), &crate::environment([])).await;
        let message = opened.err().unwrap().message;
        assert!(message.contains(words) && !message.contains("hush"), "{message}");
    }
}
