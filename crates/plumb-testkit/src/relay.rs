//! An HTTP relay on loopback that can delay, alter, refuse or lose what passes through it.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

pub struct Request {
    /// Such as `PUT /bucket/key HTTP/1.1`.
    pub line: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

pub enum Verdict {
    Pass,
    /// The server acts on the request, and the connection closes with no answer.
    LoseReply,
    /// The server never sees the request.
    Answer(u16),
}

/// Relays to the port `upstream` for as long as the tests run, and gives the relay's own port.
pub fn relay(upstream: u16, judge: impl Fn(&mut Request) -> Verdict + Send + Sync + 'static) -> u16 {
    let (listener, judge) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(judge));
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let judge = judge.clone();
            thread::spawn(move || serve(client, upstream, &*judge));
        }
    });
    port
}

/// Serves one request, and closes the connection.
fn serve(mut client: TcpStream, upstream: u16, judge: &impl Fn(&mut Request) -> Verdict) -> io::Result<()> {
    let mut request = read(&client)?;
    let verdict = judge(&mut request);
    if let Verdict::Answer(status) = verdict {
        return write!(client, "HTTP/1.1 {status} Refused\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    }
    let kept = request.headers.iter().filter(|(name, _)| name != "connection");
    let headers: String = kept.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
    server.write_all(
        &[format!("{}\r\n{headers}connection: close\r\n\r\n", request.line).as_bytes(), &request.body]
            .concat(),
    )?;
    let mut answer = Vec::new();
    server.read_to_end(&mut answer)?;
    if matches!(verdict, Verdict::Pass) { client.write_all(&answer) } else { Ok(()) }
}

fn read(client: &TcpStream) -> io::Result<Request> {
    let mut reader = BufReader::new(client);
    let head = (&mut reader).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head: Vec<String> = head.collect::<io::Result<_>>()?;
    let (line, headers) = head.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let headers = headers.iter().filter_map(|header| header.split_once(':'));
    let headers: Vec<_> =
        headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    let length =
        headers.iter().find(|(name, _)| name == "content-length").and_then(|(_, value)| value.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(Request { line: line.clone(), headers, body })
}
