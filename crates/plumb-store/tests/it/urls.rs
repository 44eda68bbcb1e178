//! What a URL's options do, and how a wrong URL fails.

use plumb_store::{Condition, Environment};
use plumb_testkit::Server;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

#[tokio::test]
async fn a_url_that_cannot_be_honoured_is_refused_by_name() {
    let keys = [("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b"), ("AWS_REGION", "us-east-1")];
    let environment = Environment::of(keys.map(|(name, value)| (name.to_owned(), value.to_owned())));
    for (url, words) in [
        ("s3://state?endpoint=127.0.0.1:1&colour=red", "`colour`"),
        ("s3://state?endpoint=127.0.0.1:1&ssetype=rot13", "`ssetype`"),
        ("gs://state?anonymous=true&access_id=x", "`access_id`"),
        ("azblob://state", "no storage account"),
        ("postgres://me:hush@127.0.0.1:1/db?table=a;drop", "table's name"),
        ("postgres://me:hush@127.0.0.1:1/db?sslmode=maybe", "`maybe`"),
        ("file:///no/such/folder", "does not exist"),
        ("ftp://me:hush@127.0.0.1", "not a backend"),
    ] {
        let failure = plumb_store::open(url, &environment).await.err().expect(url);
        assert!(failure.message.contains(words) && !failure.message.contains("hush"), "{url}: {failure}");
    }
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut parameters = CertificateParams::default();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
}

#[tokio::test]
async fn postgres_is_trusted_as_far_as_sslmode_says() {
    let (trusted, key) = (authority("trusted"), KeyPair::generate().unwrap());
    let certificate =
        CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &trusted).unwrap();
    let files = [("server.crt", &*certificate.pem()), ("server.key", &key.serialize_pem())];
    let Some(server) = Server::postgres_with(&files, &["ssl=on"]) else { return };
    plumb_testkit::write_files(
        server.folder(),
        &[("trusted", &trusted.pem()), ("other", &authority("other").pem())],
    );
    for (host, mode, root, connects) in [
        ("localhost", "verify-full", "trusted", true),
        ("127.0.0.1", "verify-full", "trusted", false),
        ("127.0.0.1", "verify-ca", "trusted", true),
        ("localhost", "verify-ca", "other", false),
        ("localhost", "require", "other", false),
        ("localhost", "prefer", "other", true),
    ] {
        let options = format!("sslmode={mode}&sslrootcert={}", server.folder().join(root).display());
        let url = server.url.replace("127.0.0.1", host).replace("sslmode=disable", &options);
        let outcome = crate::open(&url, &server).await.put("key", "x".into(), Condition::Always).await;
        assert_eq!(outcome.is_ok(), connects, "{host} {mode} {root}: {outcome:?}");
    }
}

#[tokio::test]
async fn postgres_rows_are_as_pulumi_writes_them_and_outlive_a_lost_connection() {
    let Some(server) = Server::postgres() else { return };
    let store = crate::open(&format!("{}&table=Stacks", server.url), &server).await;
    store.put(".pulumi/meta.yaml", "version: 1\n".into(), Condition::Always).await.unwrap();
    let (client, connection) = tokio_postgres::connect(&server.url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    let row = client.query_one("SELECT key, data::text FROM stacks", &[]).await.unwrap();
    assert_eq!((row.get(0), row.get(1)), ("postgres/.pulumi/meta.yaml", r#"{"data":"dmVyc2lvbjogMQo="}"#));

    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'plumb'";
    assert_eq!(client.execute(cut, &[]).await.unwrap(), 1);
    assert!(store.get(".pulumi/meta.yaml").await.unwrap().is_some());

    let wrong =
        crate::open(&server.url.replace("p%40ss", "wrong"), &server).await.get("key").await.unwrap_err();
    assert!(
        wrong.message.contains("password authentication failed") && !wrong.message.contains("wrong"),
        "{wrong}"
    );
}
