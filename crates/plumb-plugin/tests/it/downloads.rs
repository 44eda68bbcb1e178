use plumb_plugin::{download, extract_tar, http_client};
use tiny_http::{Response, Server};

/// Answers one request with each status in turn.
fn serve(statuses: &'static [u16]) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/plugin?signature=hush", server.server_addr());
    std::thread::spawn(move || {
        for (status, request) in statuses.iter().zip(server.incoming_requests()) {
            request.respond(Response::from_string("content").with_status_code(*status)).unwrap();
        }
    });
    url
}

#[tokio::test]
async fn a_busy_server_is_asked_again() {
    let got = download("x", http_client().unwrap().get(serve(&[503, 429, 200]))).await.unwrap();
    assert_eq!(std::fs::read_to_string(got.file.path()).unwrap(), "content");
    assert!(got.verify(&[0; 32]).unwrap_err().message.contains("ed7002b439e9ac845f22357d822bac14"));
}

#[tokio::test]
async fn a_missing_file_fails_at_once_and_hides_the_query() {
    let failure = download("x", http_client().unwrap().get(serve(&[404, 200]))).await.unwrap_err();
    assert!(failure.message.ends_with("/plugin: the server answered 404 Not Found"), "{failure}");
}

/// Answers one request with each status and header in turn, and gives the names of the headers it was sent.
fn serve_headers(answers: Vec<(u16, String)>) -> (String, std::thread::JoinHandle<Vec<String>>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/plugin?signature=hush", server.server_addr());
    let serving = std::thread::spawn(move || {
        let mut seen = Vec::new();
        for ((status, header), request) in answers.into_iter().zip(server.incoming_requests()) {
            seen.extend(request.headers().iter().map(|header| header.field.to_string().to_lowercase()));
            let header: tiny_http::Header = header.parse().unwrap();
            request.respond(Response::empty(status).with_header(header)).unwrap();
        }
        seen
    });
    (url, serving)
}

#[tokio::test]
async fn a_server_that_asks_for_a_long_pause_is_not_asked_again() {
    for pause in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let (url, _) = serve_headers(vec![(429, format!("Retry-After: {pause}"))]);
        let failure = download("x", http_client().unwrap().get(url)).await.unwrap_err();
        assert!(failure.hint.unwrap().starts_with("try again in "));
    }
}

#[tokio::test]
async fn a_redirect_to_another_server_carries_no_token_and_no_referrer() {
    let (other, serving) = serve_headers(vec![(302, "Location: /again".into()), (200, "Age: 0".into())]);
    let (url, _) = serve_headers(vec![(302, format!("Location: {other}"))]);
    download("x", http_client().unwrap().get(url).bearer_auth("hush")).await.unwrap();
    let seen = serving.join().unwrap();
    assert!(!seen.iter().any(|name| name == "authorization" || name == "referer"), "{seen:?}");
}

#[test]
fn an_entry_cannot_leave_its_folder() {
    let mut header = tar::Header::new_old();
    header.as_old_mut().name[..7].copy_from_slice(b"../evil");
    header.set_size(0);
    header.set_cksum();
    let mut builder = tar::Builder::new(Vec::new());
    builder.append(&header, std::io::empty()).unwrap();
    let root = tempfile::tempdir().unwrap();
    let failure = extract_tar(&*builder.into_inner().unwrap(), &root.path().join("in")).unwrap_err();
    assert!(failure.message.contains("outside its folder"));
    assert!(!root.path().join("evil").exists());
}
