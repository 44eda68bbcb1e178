//! `yamlencode` and `yamldecode`.

mod decode;
mod encode;

pub(super) use self::{decode::decode, encode::encode};
