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
