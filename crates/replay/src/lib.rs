//! Gives each of several runs the same standard input.
//!
//! A file is rewound. What the runs take from a pipe is kept for the later ones. Nothing is taken for a program that wants
//! no input: the pipe may never end, as under a CI runner, or hold the next lines of a `while read` loop.

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, SpliceFFlags, fcntl, tee};
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::{Whence, lseek, read};

const MOST_MEGABYTES: u64 = 256;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the piped input is over {MOST_MEGABYTES} MB, which is too much to keep for the next run")]
    TooLarge,
    #[error("cannot keep the piped input for the next run: {0}")]
    Io(#[from] io::Error),
}

pub const CURE: &str = "save the input in a file, and redirect it from there with <";

pub enum Input {
    /// A terminal, or a descriptor that is closed.
    AsItIs,
    File {
        start: i64,
    },
    Pipe(Recording),
}

#[derive(Default)]
pub struct Recording {
    /// It has no name, so nobody else can read it.
    file: Option<File>,
    length: u64,
    is_whole: bool,
    /// Why something was passed on without being kept.
    gap: Option<Error>,
}

/// A run's own pipe. The program gets `reader`, which must then be closed here.
pub struct Pipe {
    pub reader: PipeReader,
    pub writer: PipeWriter,
}

impl Input {
    pub fn of_stdin() -> Self {
        match lseek(io::stdin(), 0, Whence::SeekCur) {
            _ if io::stdin().is_terminal() => Self::AsItIs,
            Ok(start) => Self::File { start },
            Err(Errno::ESPIPE) => Self::Pipe(Recording::default()),
            Err(_) => Self::AsItIs,
        }
    }

    /// Call this before each run. Without a pipe, the run inherits the standard input.
    pub fn rewind(&mut self) -> Result<Option<Pipe>, Error> {
        match self {
            Self::AsItIs => Ok(None),
            Self::File { start } => {
                Ok(lseek(io::stdin(), *start, Whence::SeekSet).map(|_| None).map_err(io::Error::from)?)
            }
            Self::Pipe(recording) => {
                recording.gap.take().map_or(Ok(()), Err)?;
                let (reader, writer) = io::pipe()?;
                fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(io::Error::from)?;
                Ok(Some(Pipe { reader, writer }))
            }
        }
    }

    /// Fills a run's pipe until the input or the run has ended. SIGPIPE must be ignored.
    pub fn feed(&mut self, mut writer: PipeWriter, mut has_ended: impl FnMut() -> bool) -> Result<(), Error> {
        let Self::Pipe(recording) = self else { return Ok(()) };
        let (mut chunk, mut unsent, mut position) = (vec![0; CHUNK_BYTES], 0..0, 0);
        if recording.length == 0 && !recording.is_whole {
            let Some(taken) = offer(&writer, &mut has_ended) else { return Ok(()) };
            position = if taken > 0 { recording.read(0, &mut chunk[..taken])? as u64 } else { 0 };
        }
        while !has_ended() {
            if !unsent.is_empty() {
                match writer.write(&chunk[unsent.clone()]) {
                    Ok(sent) => unsent.start += sent,
                    Err(error) if error.kind() == ErrorKind::WouldBlock => _ = wait_for(&writer, PollFlags::POLLOUT),
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                    Err(error) => return Err(error.into()),
                }
            } else if position >= recording.length && recording.is_whole {
                break;
            } else {
                unsent = 0..recording.read(position, &mut chunk)?;
                position += unsent.end as u64;
            }
        }
        Ok(())
    }
}

/// Shows the run the start of the input without taking it from the pipe, and waits until it has read that. Returns how
/// much it was, or `None` if the run has ended first. A socket cannot be looked into, and gives 0.
fn offer(writer: &PipeWriter, has_ended: &mut impl FnMut() -> bool) -> Option<usize> {
    // A pipe of one page has room only while it is empty.
    let page = fcntl(writer, FcntlArg::F_SETPIPE_SZ(1)).unwrap_or(0) as usize;
    let mut wait_until = |descriptor: BorrowedFd, event| {
        while !wait_for(&descriptor, event) && !has_ended() {}
        (!has_ended()).then_some(())
    };
    wait_until(io::stdin().as_fd(), PollFlags::POLLIN)?;
    let offered = tee(io::stdin(), writer, page.min(CHUNK_BYTES), SpliceFFlags::SPLICE_F_NONBLOCK).unwrap_or(0);
    wait_until(writer.as_fd(), PollFlags::POLLOUT)?;
    // The wait also ends when the run closes its input unread.
    let mut state = [PollFd::new(writer.as_fd(), PollFlags::POLLOUT)];
    let is_open = poll(&mut state, 0_u8).is_ok() && state[0].revents() == Some(PollFlags::POLLOUT);
    let _ = fcntl(writer, FcntlArg::F_SETPIPE_SZ(CHUNK_BYTES as i32));
    is_open.then_some(offered)
}

impl Recording {
    /// Gives nothing if no input has come for a moment.
    fn read(&mut self, position: u64, chunk: &mut [u8]) -> io::Result<usize> {
        if let Some(file) = self.file.as_ref().filter(|_| position < self.length) {
            return file.read_at(chunk, position);
        }
        if !wait_for(&io::stdin(), PollFlags::POLLIN) {
            return Ok(0);
        }
        let length = read(io::stdin(), chunk)?;
        self.is_whole = length == 0;
        // The run under way still gets all of its input.
        if length > 0 && self.gap.is_none() {
            self.gap = self.keep(&chunk[..length]).err();
        }
        Ok(length)
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.length + bytes.len() as u64 > MOST_MEGABYTES << 20 {
            return Err(Error::TooLarge);
        }
        // The clone's number is above those of the standard streams, even if one of them is closed.
        let file = self.file.take().map_or_else(|| tempfile::tempfile()?.try_clone(), Ok)?;
        self.file.insert(file).write_all(bytes)?;
        self.length += bytes.len() as u64;
        Ok(())
    }
}

/// Gives up after a moment, so that the end of the run is noticed.
fn wait_for(descriptor: &impl AsFd, event: PollFlags) -> bool {
    const PATIENCE_MS: u8 = 20;
    poll(&mut [PollFd::new(descriptor.as_fd(), event)], PATIENCE_MS) == Ok(1)
}
