//! Turns a frame of a function that only waits into a wait.

use super::{CodeKind, Placer, Slot};
use crate::attribution::modules::{Module, ModuleKind};
use crate::{Activity, CalledWait};

impl Slot {
    /// A mutex wait that the recorder has counted as work.
    pub fn is_sampled_wait(&self) -> bool {
        self.is_spinning || matches!(self.code_kind, CodeKind::Awaiting(_))
    }

    /// Whether the thread's sleep may belong here.
    pub fn is_at_libc_lock(&self) -> bool {
        self.code_kind == CodeKind::Awaiting(CalledWait::LibcLock)
    }
}

impl Placer<'_> {
    pub(super) fn called_wait(&mut self, above: Slot, module: &Module, address: u64) -> Option<Slot> {
        let may_wait = !matches!(module.kind, ModuleKind::Profiler | ModuleKind::Offload | ModuleKind::DeviceImage);
        if !may_wait || above.in_mpi || above.code_kind != CodeKind::User || above.region.is_none() {
            return None;
        }
        let wait = CalledWait::in_function(&module.binary.code(address)[0].location.frame.name)?;
        let node = self.at_callers_line(above, wait.mark());
        Some(Slot { activity: Activity::MutexWait, code_kind: CodeKind::Awaiting(wait), ..above.at(node) })
    }
}
