//! A network that loses things, and servers that pretend.

use std::sync::atomic::{AtomicUsize, Ordering};

use plumb_store::Condition;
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
