//! Work on devices.
//!
//! A vendor reports an operation twice: its launch, on the launching thread, and much later its activity, on a thread
//! of its own. A [`Launch`] carries the context from the one to the other.

mod load;
mod operations;

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

use omprun_format::vocabulary::{GpuSource, Loss, NodeKind, Operation, Topic};
use omprun_sys::containers::Trie;
use omprun_sys::words::{Tally, live};

use crate::store::Store;
use crate::store::tree::{Label, Node};
use load::Loads;
use operations::Operations;

/// Who asked for an operation.
pub struct Launch {
    thread: u64,
    context: &'static Node,
    /// The OpenMP runtime has reported the operation and its bytes too, and they are counted there.
    is_counted: bool,
}

/// An operation that a device has carried out.
#[derive(Clone, Copy)]
pub struct DeviceActivity<'name> {
    pub source: GpuSource,
    pub operation: Operation,
    pub device: u32,
    pub stream: u32,
    pub name: &'name [u8],
    pub bytes: u64,
    pub grid: u64,
    pub block: u64,
    pub in_graph: bool,
}

/// Shared by a process's threads.
#[derive(Default)]
pub struct Devices {
    launches: Trie<Launch>,
    work: Trie<&'static live::DeviceWork>,
    loads: Loads,
    pub(crate) operations: Operations,
}

impl Devices {
    pub(crate) fn launch(&self, thread: u64, context: &'static Node, is_counted: bool) -> Option<&'static Launch> {
        let key = [thread << 1 | u64::from(is_counted), context.id.into()];
        self.launches.get_or_add(key, || Some(Launch { thread, context, is_counted }))
    }

    /// `span` is in nanoseconds of measured time, or `None` if the device gave impossible times. For any thread, but
    /// not for signal handlers.
    pub fn record(&self, store: &Store, launch: Option<&Launch>, activity: &DeviceActivity, span: Option<Range<u64>>) {
        let unknown = Launch { thread: 0, context: store.lost_context, is_counted: false };
        let launch = launch.filter(|launch| store.tree.has(launch.context)).unwrap_or_else(|| {
            store.lose(Loss::GpuLaunchUnknown, 1);
            &unknown
        });
        let place = self.loads.place(store.journal, activity.source, activity.device, activity.stream);
        let detail = store.text_index(Topic::KernelName, activity.name) << 8 | activity.operation as u64;
        let node = store.tree.child(launch.context, Label::plain(NodeKind::DeviceOperation, detail));
        let Some((node, work)) = node.and_then(|node| Some((node, self.work(store, launch.thread, node, place)?)))
        else {
            return store.lose(Loss::NoRoom, 1);
        };
        if !launch.is_counted {
            work.count.fetch_add(1, Relaxed);
            work.bytes.fetch_add(activity.bytes, Relaxed);
            work.in_graphs.fetch_add(activity.in_graph.into(), Relaxed);
        }
        work.grid.set(activity.grid);
        work.block.set(activity.block);
        let Some(span) = span else { return store.lose(Loss::GpuRecordInvalid, 1) };
        work.device_ns.fetch_add(span.end - span.start, Relaxed);
        self.operations.add(store, place, node, span.clone(), activity.bytes);
        if activity.operation != Operation::Synchronize {
            self.loads.add(place, span);
        }
    }

    pub(crate) fn work(
        &self,
        store: &Store,
        thread: u64,
        node: &Node,
        place: u64,
    ) -> Option<&'static live::DeviceWork> {
        let add = || store.journal.add(&[thread, node.id.into(), place]);
        self.work.get_or_add([thread << 32 | u64::from(node.id), place], add).copied()
    }
}

/// A device's stream, as records name it.
pub(crate) fn place(source: GpuSource, device: u32, stream: u32) -> u64 {
    u64::from(stream) << 32 | u64::from(device << 8) | source as u64
}
