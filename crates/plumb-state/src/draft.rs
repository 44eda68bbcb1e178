//! A checkpoint on its way to a store. It is encoded, compressed and hashed as it is written.

use std::io::{self, Write};

use aws_lc_rs::digest;
use parking_lot::Mutex;
use plumb_store::Content;

use crate::{Deployment, Stack, format::Mark};

/// In bytes, and far more than most take.
const ROOM_FOR_A_RESOURCE: usize = 4096;

pub struct Draft {
    stack: Stack,
    deployment: Deployment,
    mark: Option<Mark>,
    hash: Mutex<String>,
}

impl Draft {
    pub fn new(stack: Stack, deployment: Deployment, mark: Option<Mark>) -> Self {
        Self { stack, deployment, mark, hash: Mutex::default() }
    }

    /// The journal that it came from.
    pub fn journal(&self) -> Option<&str> {
        self.mark.as_ref().and_then(Mark::journal)
    }

    /// The SHA-256 of the stored bytes, once they have been written.
    pub fn hash(&self) -> String {
        self.hash.lock().clone()
    }
}

impl Content for Draft {
    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { stack, deployment, mark, hash } = self;
        let mut hashed = Hashed { out, hash: digest::Context::new(&digest::SHA256) };
        let file = deployment.to_checkpoint(stack.name(), &stack.keys.stored_name, mark.clone());
        stack.options().compression.write_json(&mut hashed, &file)?;
        *hash.lock() = hex::encode(hashed.hash.finish());
        Ok(())
    }

    fn room(&self) -> usize {
        self.deployment.entries().len() * ROOM_FOR_A_RESOURCE
    }
}

struct Hashed<'a> {
    out: &'a mut dyn Write,
    hash: digest::Context,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|taken| self.hash.update(&bytes[..*taken]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
