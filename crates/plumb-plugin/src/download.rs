use std::{
    io::Write,
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use aws_lc_rs::digest;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use plumb_core::{Context, Failure, Result, failure};
use reqwest::{Client, RequestBuilder, Response, StatusCode, header::RETRY_AFTER, redirect};
use tempfile::NamedTempFile;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// The longest `Retry-After` that is waited out.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The HTTP client for registries and downloads. It gives up on a server that falls silent.
pub fn http_client() -> Result<Client> {
    static CLIENT: LazyLock<Result<Client>> = LazyLock::new(|| {
        let builder = Client::builder().user_agent(concat!("plumb/", env!("CARGO_PKG_VERSION")));
        // A signed URL's query must not reach the next host as a referrer.
        let builder = builder.referer(false).redirect(redirect::Policy::custom(follow));
        Ok(builder.connect_timeout(Duration::from_secs(15)).read_timeout(Duration::from_secs(60)).build()?)
    });
    CLIENT.clone()
}

/// What is fetched is run, or says what to run, so a redirect may not take it out of TLS.
fn follow(attempt: redirect::Attempt<'_>) -> redirect::Action {
    if attempt.url().scheme() != "https" && attempt.previous().iter().any(|url| url.scheme() == "https") {
        return attempt.error("the server redirects from https to http");
    }
    redirect::Policy::default().redirect(attempt)
}

/// A file that has been downloaded whole. It is deleted when dropped.
#[derive(Debug)]
pub struct Downloaded {
    pub file: NamedTempFile,
    pub sha256: Vec<u8>,
}

impl Downloaded {
    pub fn verify(&self, expected: &[u8]) -> Result<()> {
        if self.sha256 == expected {
            return Ok(());
        }
        let (found, expected) = (hex::encode(&self.sha256), hex::encode(expected));
        Err(failure!("the download has the SHA-256 checksum {found}, not {expected}")
            .with_hint("the file was changed or damaged on the server; nothing was installed"))
    }
}

/// Sends a request, again if the server is busy or the connection fails. Any other status is the caller's
/// to judge.
pub async fn send(request: RequestBuilder) -> Result<Response> {
    with_retries(request, |response| async { Ok(response) }).await
}

/// Downloads to a temporary file, with retries, and with a progress bar when standard error is a terminal.
pub async fn download(label: &str, request: RequestBuilder) -> Result<Downloaded> {
    with_retries(request, |response| save(label, response)).await
}

enum Fault {
    Passing(Failure),
    Lasting(Failure),
}

async fn with_retries<T, F: Future<Output = Result<T, Fault>>>(
    request: RequestBuilder,
    receive: impl Fn(Response) -> F,
) -> Result<T> {
    let (client, request) = request.build_split();
    let request = request?;
    // A signed URL carries its credentials in the query.
    let url = request.url();
    let place = format!("could not get {}{}", url.origin().ascii_serialization(), url.path());
    let mut attempt = 1;
    loop {
        let copy = request.try_clone().ok_or_else(|| failure!("{place}: the request cannot be repeated"))?;
        let mut pause = FIRST_PAUSE * 2u32.pow(attempt - 1);
        let outcome = match client.execute(copy).await {
            Ok(response) if is_busy(response.status()) => {
                pause = pause.max(requested_pause(&response).unwrap_or_default());
                let failure = refusal(response.status());
                Err(match pause > LONGEST_PAUSE {
                    true => Fault::Lasting(failure.with_hint(format!("try again in {} s", pause.as_secs()))),
                    false => Fault::Passing(failure),
                })
            }
            Ok(response) => receive(response).await,
            Err(error) if error.is_redirect() => Err(Fault::Lasting(error.without_url().into())),
            Err(error) => Err(Fault::Passing(error.without_url().into())),
        };
        match outcome {
            Ok(received) => return Ok(received),
            Err(Fault::Passing(_)) if attempt < ATTEMPTS => tokio::time::sleep(pause).await,
            Err(Fault::Passing(failure) | Fault::Lasting(failure)) => return Err(failure.within(place)),
        }
        attempt += 1;
    }
}

fn is_busy(status: StatusCode) -> bool {
    (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT)
}

/// `Retry-After` is a number of seconds or a date.
fn requested_pause(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until_date = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

fn refusal(status: StatusCode) -> Failure {
    failure!("the server answered {status}")
}

async fn save(label: &str, mut response: Response) -> Result<Downloaded, Fault> {
    if !response.status().is_success() {
        return Err(Fault::Lasting(refusal(response.status())));
    }
    let mut file = NamedTempFile::new().context("could not make a temporary file").map_err(Fault::Lasting)?;
    let mut hash = digest::Context::new(&digest::SHA256);
    let bar = progress_bar(label, response.content_length());
    while let Some(chunk) =
        response.chunk().await.map_err(|error| Fault::Passing(error.without_url().into()))?
    {
        hash.update(&chunk);
        file.write_all(&chunk).map_err(|error| Fault::Lasting(error.into()))?;
        bar.inc(chunk.len() as u64);
    }
    Ok(Downloaded { file, sha256: hash.finish().as_ref().to_vec() })
}

/// The bar clears itself when dropped.
fn progress_bar(label: &str, length: Option<u64>) -> ProgressBar {
    static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
    let style = ProgressStyle::with_template("downloading {msg} {bar:30} {bytes}/{total_bytes}");
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    BARS.add(bar.with_message(label.to_owned()))
}
