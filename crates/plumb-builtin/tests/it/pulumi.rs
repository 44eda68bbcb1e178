use plumb_core::Subject;

use crate::{Bench, inputs};

#[tokio::test]
async fn a_stack_reference_keeps_secrets_secret() {
    let bench = Bench::new("pulumi:pulumi:StackReference").await;
    let known = inputs(r#"{"name": "base"}"#);
    let read = bench.read(Subject::Existing { id: "base", known: &known }).await.unwrap().unwrap();
    assert_eq!(
        format!("{:?}", read.outputs),
        r#"{"name":"base","outputs":{"port":80,"token":"[secret]"},"secretOutputNames":["token"]}"#
    );
}

#[tokio::test]
async fn a_stash_keeps_its_first_value() {
    let bench = Bench::new("pulumi:index:Stash").await;
    let first = bench.apply(None, &inputs(r#"{"input": 1}"#)).await.unwrap();
    let second = bench.apply(Some(&first), &inputs(r#"{"input": 2}"#)).await.unwrap();
    assert_eq!(second.outputs, inputs(r#"{"input": 2, "output": 1}"#));
}
