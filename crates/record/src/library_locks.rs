//! Waits inside constructs for locks that are not OpenMP's, such as a pthread mutex.
//!
//! Only a lock that was found taken is reported at all. Its holder is therefore unknown, and a wait is blamed on the
//! waiter's own call.

use omprun_format::state::ThreadState;
use omprun_format::vocabulary::{MutexKind, NodeKind};
use omprun_sys::stack::CallFrame;
use omprun_sys::words::{Tally, live};

use crate::host::{Host, traits};
use crate::stack::{Hint, SampledStack};
use crate::store::tree::Node;
use crate::thread::Recorder;

struct Wait {
    since: u64,
    node: &'static Node,
    blame: &'static live::MutexBlame,
}

#[derive(Default)]
pub struct LibraryLocks {
    wait: Option<Wait>,
}

impl LibraryLocks {
    pub fn begin_library_wait(&mut self, recorder: &mut Recorder<impl Host>, call: CallFrame, kind: MutexKind) -> bool {
        // A runtime's own locks are part of its waits and its overhead.
        if recorder.state() != ThreadState::Working
            || recorder.outer_scopes().is_empty()
            || recorder.contexts.describe(call.return_address.saturating_sub(1)).traits & traits::RUNTIME != 0
        {
            return false;
        }
        let node = recorder.context(call.into(), NodeKind::MutexWait, kind as u64, Hint::default()).node;
        let (blame, since) = (recorder.record(node, 0), recorder.now());
        recorder.thread.mutex_since.set(since);
        self.wait = Some(Wait { since, node, blame });
        true
    }

    pub fn end_library_wait(&mut self, recorder: &mut Recorder<impl Host>) {
        let Some(Wait { since, node, blame }) = self.wait.take() else { return };
        recorder.thread.mutex_since.set(0);
        // A signal handler may have had events of its own meanwhile.
        let (since, now) = (since.max(recorder.since()), recorder.now());
        blame.time.add(now.saturating_sub(since));
        recorder.insert_lock_wait(since, now, node);
    }

    /// For a sample: the wait's context, if the thread is in one.
    pub fn sampled_wait(&mut self, recorder: &Recorder<impl Host>, sampled: SampledStack) -> Option<&'static Node> {
        let node = self.wait.as_ref()?.node;
        if !recorder.contexts.sample_has_runtime_frames() || recorder.since() > self.wait.as_ref()?.since {
            // A signal handler has jumped out of the call.
            self.wait = None;
            recorder.thread.mutex_since.set(0);
            return None;
        }
        sampled.is_in_runtime.then_some(node)
    }
}
