//! Protobuf with plumb's own limit of nesting. `prost` has a fixed one, which a map 33 deep would pass, so
//! that is switched off.

use std::marker::PhantomData;

use prost::{
    Message,
    bytes::Buf,
    encoding::{WireType, decode_key, decode_varint},
};
use tonic::{
    Status,
    codec::{Codec, DecodeBuf, Decoder},
};
use tonic_prost::{ProstDecoder, ProstEncoder};

/// One level of a map takes three messages. A value that is only somewhat too deep is refused later, by name.
const DEEPEST_MESSAGE: usize = 2_000;

pub struct BoundedCodec<T, U>(PhantomData<(T, U)>);

impl<T, U> Default for BoundedCodec<T, U> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Message + Send + 'static, U: Message + Default + Send + 'static> Codec for BoundedCodec<T, U> {
    type Encode = T;
    type Decode = U;
    type Encoder = ProstEncoder<T>;
    type Decoder = BoundedDecoder<U>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::default()
    }

    fn decoder(&mut self) -> Self::Decoder {
        BoundedDecoder(ProstDecoder::default())
    }
}

pub struct BoundedDecoder<U>(ProstDecoder<U>);

impl<U: Message + Default> Decoder for BoundedDecoder<U> {
    type Item = U;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<U>, Status> {
        if is_too_deep(buffer.chunk()) {
            return Err(Status::invalid_argument(format!(
                "the message is nested more than {DEEPEST_MESSAGE} levels deep"
            )));
        }
        self.0.decode(buffer)
    }
}

/// Takes every field that reads as a message for one. Text soon stops reading as one.
fn is_too_deep(message: &[u8]) -> bool {
    if message.len() <= DEEPEST_MESSAGE {
        return false;
    }
    let mut open = vec![message];
    while let Some(rest) = open.last_mut() {
        match next_field(rest) {
            Some(Field::Flat) => {}
            Some(Field::Nested(inner)) => open.push(inner),
            None => _ = open.pop(),
        }
        if open.len() > DEEPEST_MESSAGE {
            return true;
        }
    }
    false
}

enum Field<'a> {
    Flat,
    Nested(&'a [u8]),
}

/// The protocol has no groups, so what looks like one is text.
fn next_field<'a>(rest: &mut &'a [u8]) -> Option<Field<'a>> {
    if rest.is_empty() {
        return None;
    }
    match decode_key(rest).ok()?.1 {
        WireType::Varint => decode_varint(rest).ok().map(|_| Field::Flat),
        WireType::ThirtyTwoBit => rest.split_off(..4).map(|_| Field::Flat),
        WireType::SixtyFourBit => rest.split_off(..8).map(|_| Field::Flat),
        WireType::LengthDelimited => {
            let length = usize::try_from(decode_varint(rest).ok()?).ok()?;
            rest.split_off(..length).map(Field::Nested)
        }
        WireType::StartGroup | WireType::EndGroup => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize, content: &[u8]) -> Vec<u8> {
        (0..depth).fold(content.to_vec(), |inner, _| inner.encode_to_vec())
    }

    #[test]
    fn only_nesting_past_the_limit_is_refused() {
        assert!(!is_too_deep(&nested(DEEPEST_MESSAGE - 1, b"x")));
        assert!(is_too_deep(&nested(DEEPEST_MESSAGE, b"x")));
        for byte in 0..=u8::MAX {
            assert!(!is_too_deep(&nested(3, &[byte; 10_000])), "{byte}");
        }
    }
}
