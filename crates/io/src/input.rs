//! The bytes of one file or of standard input, unpacked if they are gzipped.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use tangentia::{Context, Error, Result};

use crate::{ReadOptions, refuse};

/// Bytes that decide the format and the encoding.
const HEAD_BYTES: usize = 1 << 16;

pub type Stream = Box<dyn Read + Send>;

pub struct Input {
    pub path: PathBuf,
    /// The first bytes.
    pub head: Vec<u8>,
    /// The size, if this is a plain file that can be opened again and read in any order.
    pub size: Option<u64>,
    rest: Stream,
}

impl Input {
    /// `-` is standard input.
    pub fn open(path: &Path, context: &Context) -> Result<Self> {
        let (bytes, mut size): (Stream, _) = if path == Path::new("-") {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path).map_err(Error::io(path))?;
            let size = file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            (Box::new(file), size)
        };
        let mut rest: Stream = Box::new(Cancellable { bytes, context: context.clone() });
        let mut head = Vec::new();
        read_more(&mut rest, &mut head, HEAD_BYTES)?;
        if head.starts_with(&[0x1f, 0x8b, 8]) {
            let packed = Cursor::new(std::mem::take(&mut head)).chain(rest);
            rest = Box::new(MultiGzDecoder::new(BufReader::with_capacity(HEAD_BYTES, packed)));
            size = None;
            read_more(&mut rest, &mut head, HEAD_BYTES)?;
        }
        Ok(Self { path: path.to_owned(), head, size, rest })
    }

    /// The extension in lower case, without `.gz`.
    pub fn extension(&self) -> String {
        extension(&self.path)
    }

    pub fn bytes(self) -> Stream {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    /// The content as UTF-8, and the encoding it came in. Invalid UTF-8 passes, to be refused in its cell.
    pub fn text(self, options: &ReadOptions) -> Result<(Stream, &'static Encoding)> {
        let encoding = self.encoding(options)?;
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding((encoding != UTF_8).then_some(encoding))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.bytes());
        Ok((Box::new(decoder), encoding))
    }

    pub fn encoding(&self, options: &ReadOptions) -> Result<&'static Encoding> {
        let named = options.encoding.as_ref().map(|name| {
            let unknown = format!("--encoding {name} is unknown; try utf-8, utf-16le or windows-1252");
            Encoding::for_label_no_replacement(name.as_bytes()).ok_or(Error::Config(unknown))
        });
        let marked = Encoding::for_bom(&self.head).map(|(encoding, _)| encoding);
        Ok(marked.or(named.transpose()?).unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.head, self.head.len() < HEAD_BYTES);
            detector.guess(None, Utf8Detection::Allow)
        }))
    }

    /// Every line of a small side file, blank ones too.
    pub fn lines(self, options: &ReadOptions) -> Result<Vec<String>> {
        let mut bytes = Vec::new();
        self.text(options)?.0.read_to_end(&mut bytes).map_err(damaged)?;
        let text = utf8(&bytes)?.replace("\r\n", "\n");
        Ok(text.split_terminator(['\n', '\r']).map(str::to_owned).collect())
    }
}

/// Fails once the job is cancelled, however deep in a decoder it is read.
pub struct Cancellable<R> {
    pub bytes: R,
    pub context: Context,
}

impl<R: Read> Read for Cancellable<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.context.check().map_err(io::Error::other)?;
        let length = buffer.len().min(1 << 24);
        self.bytes.read(&mut buffer[..length])
    }
}

pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// Appends up to `count` bytes and says how many. Memory grows only as bytes arrive, so `count` may be a
/// size that a file merely claims.
pub fn read_more(reader: &mut (impl Read + ?Sized), buffer: &mut Vec<u8>, count: usize) -> Result<usize> {
    buffer.reserve(count.min(1 << 23));
    reader.take(count as u64).read_to_end(buffer).map_err(damaged)
}

/// Exactly `count` bytes.
pub fn read_exactly(reader: &mut (impl Read + ?Sized), count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if read_more(reader, &mut bytes, count)? < count {
        refuse!("it holds less data than it declares, so it is cut off or damaged; copy or export it again");
    }
    Ok(bytes)
}

pub fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).or_else(|fault| {
        let near = &bytes[fault.valid_up_to().saturating_sub(20)..bytes.len().min(fault.valid_up_to() + 20)];
        let near = String::from_utf8_lossy(near);
        refuse!("{near:?} is not UTF-8; name the file's encoding, as in --encoding windows-1252")
    })
}

/// For `map_err`: a decoder's complaint.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Data(format!("it cannot be read ({cause}); if it is cut off or damaged, copy or export it again"))
}

/// How messages name a file.
pub fn display(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { path.display().to_string() }
}

/// For `map_err`: puts the name of the file before a message about its content.
pub fn within(path: &Path) -> impl Fn(Error) -> Error + '_ {
    move |error| match error {
        Error::Data(message) => Error::Data(format!("{}: {message}", display(path))),
        other => other,
    }
}
