//! The formats of baked characters and saved crowds: a header, and then records in [`postcard`].
//!
//! Users keep these files for ever, so **no record of a released version may change**, nor the
//! order of an enum's variants. A new version gets new records, and a conversion from the old.

pub(crate) mod character;
pub(crate) mod crowd;

use std::io::{BufWriter, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::ErrorKind::{LimitExceeded, UnknownName, WrongCharacter};
use crate::support::error::{ensure, error};
use crate::{Error, Result};

/// A mark of 8 bytes, a version of 4, the length of the records in 8, and their checksum in 8.
const HEADER: usize = 28;

/// So that spawning, despawning and dropping what is nested cannot overflow the stack.
pub(crate) const MAX_NESTING: usize = 512;

pub(crate) struct FileFormat {
    mark: &'static [u8; 8],
    version: u32,
    noun: &'static str,
}

pub(crate) const CHARACTER: FileFormat =
    FileFormat { mark: b"CAVLCHAR", version: 2, noun: "baked character" };
pub(crate) const CROWD: FileFormat =
    FileFormat { mark: b"CAVLCRWD", version: 2, noun: "saved crowd" };

impl FileFormat {
    /// A whole file of the records that `write` puts in it.
    pub fn seal(&self, write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut file = vec![0; HEADER];
        write(&mut file);
        let (header, records) = file.split_at_mut(HEADER);
        header[..8].copy_from_slice(self.mark);
        header[8..12].copy_from_slice(&self.version.to_le_bytes());
        header[12..20].copy_from_slice(&(records.len() as u64).to_le_bytes());
        header[20..].copy_from_slice(&xxh3_64(records).to_le_bytes());
        file
    }

    /// Checks that a file is whole, and gives all of its records to `read`.
    pub fn open<'a, T>(
        &self,
        file: &'a [u8],
        read: impl FnOnce(&mut Reader<'a>) -> Result<T>,
    ) -> Result<T> {
        let mut reader = self.reader(file)?;
        let contents = read(&mut reader).and_then(|contents| {
            let left = reader.bytes_left();
            ensure!(left == 0, Malformed, "{left} bytes follow its last record");
            Ok(contents)
        });
        let noun = self.noun;
        contents.map_err(|cause| match cause.kind() {
            WrongCharacter | UnknownName | LimitExceeded => cause,
            _ => error!(Malformed, "the {noun} is not valid: {}", cause.to_string_with(|_| None)),
        })
    }

    pub fn is_on(&self, file: &[u8]) -> bool {
        file.starts_with(self.mark)
    }

    fn reader<'a>(&self, file: &'a [u8]) -> Result<Reader<'a>> {
        let (noun, len) = (self.noun, file.len());
        if !self.is_on(file) && !self.mark.starts_with(file) {
            return Err(match [CHARACTER, CROWD].iter().find(|other| other.is_on(file)) {
                Some(other) => error!(Malformed, "this is a {}, not a {noun}", other.noun),
                None => error!(Malformed, "this is not a {noun}, or its start is damaged"),
            });
        }
        ensure!(len >= HEADER, Malformed, "the {noun} is cut short, at {len} bytes");
        let (header, records) = file.split_at(HEADER);
        let version = u32::from_le_bytes(bytemuck::pod_read_unaligned(&header[8..12]));
        let stated_len = u64::from_le_bytes(bytemuck::pod_read_unaligned(&header[12..20]));
        let checksum = u64::from_le_bytes(bytemuck::pod_read_unaligned(&header[20..]));
        ensure!(
            version <= self.version,
            Unsupported,
            "the {noun} is of version {version}, which is newer than the {} that this release of \
             Cavalcade reads",
            self.version
        );

        let stated = usize::try_from(stated_len).ok().and_then(|len| records.get(..len));
        let is_intact = xxh3_64(stated.unwrap_or(records)) == checksum;
        let whole_len = stated_len.saturating_add(HEADER as u64);
        let is_cut = stated.is_none() && !is_intact;
        ensure!(!is_cut, Malformed, "the {noun} is cut short, at {len} bytes of {whole_len}");
        ensure!(is_intact, Malformed, "the {noun} is damaged: its checksum does not match");
        ensure!(version > 0, Malformed, "the {noun} is damaged: its version is 0");
        ensure!(
            stated_len == records.len() as u64,
            Malformed,
            "the {noun} is damaged: it has {len} bytes, and should have {whole_len}"
        );
        Ok(Reader { rest: records, version })
    }
}

/// Adds a record to memory or to a hash.
#[inline]
pub(crate) fn put(record: &impl Serialize, output: &mut impl Write) {
    postcard::to_io(record, output).expect("neither memory nor a hash refuses bytes");
}

/// The checksum of a record's bytes, which are not kept.
pub(crate) fn checksum(record: &impl Serialize) -> u64 {
    let mut hash = Xxh3Default::new();
    put(record, &mut BufWriter::new(&mut hash));
    hash.digest()
}

/// The records that are yet to be read.
pub(crate) struct Reader<'a> {
    pub rest: &'a [u8],
    pub version: u32,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T> {
        let (record, rest) = postcard::take_from_bytes(self.rest).map_err(unreadable)?;
        self.rest = rest;
        Ok(record)
    }

    /// The checksum of what has been read since [`rest`](Self::rest) was `start`.
    pub fn checksum_since(&self, start: &[u8]) -> u64 {
        xxh3_64(&start[..start.len() - self.rest.len()])
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }
}

#[cold]
fn unreadable(cause: postcard::Error) -> Error {
    error!(Malformed, "a record cannot be read ({cause})")
}

/// An index that was read, if it is that of one of `count` things.
#[inline]
pub(crate) fn check_index(noun: &str, index: usize, count: usize) -> Result<usize> {
    ensure!(index < count, Malformed, "it names {noun} {index} of {count}");
    Ok(index)
}

/// They must be small enough that no product of a few of them overflows.
pub(crate) fn check_numbers(what: &str, numbers: impl IntoIterator<Item = f64>) -> Result<()> {
    let are_sane = numbers.into_iter().fold(true, |so_far, x| so_far & (x.abs() < 1e100));
    ensure!(are_sane, Malformed, "a number in {what} is not finite, or is absurdly large");
    Ok(())
}
