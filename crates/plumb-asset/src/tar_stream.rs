//! An archive as the tar file that Pulumi hashes. Any other valid tar file would have another hash, so the
//! headers here are byte for byte those of Go's standard library.

use std::{
    collections::HashSet,
    io::{Read, Write},
};

use plumb_core::{Archive, Result, bail};

use crate::content::Reader;

const BLOCK: u64 = 512;
const NAME_FIELD: usize = 100;
const PREFIX_FIELD: usize = 155;
/// Eleven octal digits hold no more.
const LARGEST_FILE: u64 = (1 << 33) - 1;

pub(crate) fn write(archive: &Archive, reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let mut seen = HashSet::new();
    reader.visit(archive, &mut |name, size, content| {
        if seen.insert(name.to_owned()) { write_file(name, size, content, out) } else { Ok(()) }
    })?;
    Ok(out.write_all(&[0; 2 * BLOCK as usize])?)
}

fn write_file(name: &str, size: u64, content: &mut dyn Read, out: &mut dyn Write) -> Result<()> {
    if size > LARGEST_FILE {
        bail!("`{name}` is larger than 8 GiB");
    }
    let mut header = header(tar::EntryType::Regular, 0o600, size);
    header.set_device_major(0)?;
    header.set_device_minor(0)?;
    let (prefix, rest) = match split(name) {
        Some(parts) => parts,
        None => {
            write_long_name(name, out)?;
            ("", name)
        }
    };
    if let Some(fields) = header.as_ustar_mut() {
        fill(&mut fields.prefix, prefix);
        // A name that is cut just after a slash would look like a folder's.
        let length = fill(&mut fields.name, rest);
        if length > NAME_FIELD && fields.name.ends_with(b"/") {
            let kept = fields.name.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1);
            fields.name[kept] = 0;
        }
    }
    if write_entry(header, content, out)? != size {
        bail!("`{name}` changed while it was being read");
    }
    Ok(())
}

/// The prefix and name fields, for a name that fits them.
fn split(name: &str) -> Option<(&str, &str)> {
    if !name.is_ascii() {
        return None;
    }
    if name.len() <= NAME_FIELD {
        return Some(("", name));
    }
    let (prefix, _) = name[..name.len().min(PREFIX_FIELD + 1)].rsplit_once('/')?;
    let rest = &name[prefix.len() + 1..];
    (!prefix.is_empty() && (1..=NAME_FIELD).contains(&rest.len())).then_some((prefix, rest))
}

/// A PAX record, which starts with its own length.
fn write_long_name(name: &str, out: &mut dyn Write) -> Result<()> {
    let body = format!(" path={name}\n");
    let with_digits = |length: usize| body.len() + length.to_string().len();
    let record = format!("{}{body}", with_digits(with_digits(body.len())));
    let (folder, file) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
    let label = plumb_core::text::clean_path(&format!("{folder}PaxHeaders.0/{file}"));
    let label: String = label.chars().filter(char::is_ascii).take(NAME_FIELD).collect();
    let mut header = header(tar::EntryType::XHeader, 0, record.len() as u64);
    fill(&mut header.as_old_mut().name, label.trim_end_matches('/'));
    write_entry(header, &mut record.as_bytes(), out).map(drop)
}

fn header(kind: tar::EntryType, mode: u32, size: u64) -> tar::Header {
    let mut header = tar::Header::new_ustar();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(size);
    header.set_mtime(0);
    header
}

/// Writes as many of the text's ASCII characters as fit, and says how many it has.
fn fill(field: &mut [u8], text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii);
    field.iter_mut().zip(ascii.clone()).for_each(|(slot, byte)| *slot = byte);
    ascii.count()
}

/// Gives the size of the content.
fn write_entry(mut header: tar::Header, content: &mut dyn Read, out: &mut dyn Write) -> Result<u64> {
    header.as_old_mut().cksum.fill(b' ');
    let sum: u32 = header.as_bytes().iter().map(|byte| u32::from(*byte)).sum();
    fill(&mut header.as_old_mut().cksum, &format!("{sum:06o}\0"));
    out.write_all(header.as_bytes())?;
    let size = std::io::copy(content, out)?;
    out.write_all(&[0; BLOCK as usize][..(size.next_multiple_of(BLOCK) - size) as usize])?;
    Ok(size)
}
