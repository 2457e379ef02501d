//! Target constructs, and the operations on devices that a thread asks for.

use core::sync::atomic::Ordering::Relaxed;

use omprun_format::vocabulary::{GpuSource, Loss, NodeKind, Operation, TargetKind, Topic, process_flag};

use super::context::{Caller, Hint};
use super::{Local, Scope, State};
use crate::containers::mix;
use crate::os::memory::zeroed;
use crate::store::Tally;
use crate::store::tree::Node;
use crate::{clock, gpu};

const RANGES: usize = 1024;

/// An operation as OMPT describes it.
#[derive(Clone, Copy)]
pub struct Request {
    pub operation: Operation,
    pub device: u32,
    pub host_address: u64,
    pub bytes: u64,
    pub teams: u64,
}

#[derive(Clone, Copy)]
struct Underway {
    request: Request,
    node: &'static Node,
    since: u64,
    /// A vendor's library has seen the kernel's launch, and will count it under its name.
    is_left_to_vendor: bool,
}

/// How often a context has moved or allocated a host range, and the time that the latest one took.
#[derive(Clone, Copy)]
struct SeenRange {
    hash: u64,
    times: u64,
    time: u64,
}

#[derive(Default)]
pub struct Offload {
    underway: Option<Underway>,
    /// The index of the source location of the construct that comes next, or 0.
    location: u64,
    /// The device of the innermost target construct, and whether that is a region with no kernel so far.
    device: u32,
    awaits_kernel: bool,
    /// Direct-mapped, so repeats can be missed among very many ranges, but never invented.
    ranges: Option<&'static mut [SeenRange]>,
}

impl Local {
    /// Clang gives the call that starts a target construct no line of its own, but passes the pragma's as text.
    pub fn expect_target_at(&mut self, location: &[u8]) {
        self.offload.location = gpu::text_index(self.process, Topic::SourceLocation, location);
    }

    /// The address of the next target construct's node.
    pub fn target_detail(&mut self, kind: TargetKind) -> u64 {
        core::mem::take(&mut self.offload.location) << 8 | kind as u64
    }

    pub fn begin_target(&mut self, caller: Caller, kind: TargetKind, device: u32) {
        self.process.flag(process_flag::OFFLOAD_REPORTED);
        (self.offload.device, self.offload.awaits_kernel) = (device, kind == TargetKind::Region);
        let detail = self.target_detail(kind);
        if self.is_target_task() {
            return;
        }
        if self.scope.is_full() {
            return self.process.lose(Loss::NestingTooDeep, 1);
        }
        let site = self.site(caller, NodeKind::Target, detail, Hint::default());
        let home = self.account(site.node);
        self.push_scope(clock::now(), Scope::new(home, site.boundary, 0));
    }

    /// With `nowait`, the task that carries the construct stands for it.
    fn is_target_task(&self) -> bool {
        self.scope.task != 0 && self.scope.home.node.label.kind == NodeKind::Target
    }

    pub fn end_target(&mut self) {
        if core::mem::take(&mut self.offload.awaits_kernel) {
            self.process.flag(process_flag::HOST_FALLBACK);
        }
        if self.scope.task == 0 && self.scope.home.node.label.kind == NodeKind::Target {
            self.end_scope(clock::now(), true);
        }
    }

    pub fn target_device(&self) -> u32 {
        self.offload.device
    }

    pub fn begin_operation(&mut self, caller: Caller, request: Request) {
        self.process.flag(process_flag::OFFLOAD_REPORTED);
        self.offload.awaits_kernel &= request.operation != Operation::Kernel;
        let node = self.site(caller, NodeKind::DeviceOperation, request.operation as u64, Hint::default()).node;
        self.offload.underway = Some(Underway { request, node, since: clock::now(), is_left_to_vendor: false });
    }

    pub fn end_operation(&mut self) {
        let Some(Underway { request, node, since, is_left_to_vendor }) = self.offload.underway.take() else { return };
        if clock::is_paused() || is_left_to_vendor {
            return;
        }
        let time = clock::now().saturating_sub(since);
        let place = gpu::place(GpuSource::Ompt, request.device, 0);
        let Some(work) = gpu::work(self.process, self.thread.record.index.get(), node, place) else {
            return self.process.lose(Loss::NoRoom, 1);
        };
        let (repeats, repeat_time) = self.repeats(&request, node, time).unwrap_or((0, 0));
        work.grid.set(request.teams);
        for (total, amount) in [
            (&work.count, 1),
            (&work.bytes, request.bytes),
            (&work.host_time, time),
            (&work.repeats, repeats),
            (&work.repeat_bytes, repeats * request.bytes),
            (&work.repeat_time, repeat_time),
        ] {
            total.fetch_add(amount, Relaxed);
        }
    }

    /// The repeats that this operation proves, and their time. The third time also makes a repeat of the second.
    fn repeats(&mut self, request: &Request, node: &Node, time: u64) -> Option<(u64, u64)> {
        if request.host_address == 0 || request.bytes == 0 {
            return None;
        }
        if self.offload.ranges.is_none() {
            // SAFETY: zeros are numbers.
            self.offload.ranges = unsafe { zeroed(RANGES) };
        }
        let hash =
            [request.host_address, request.bytes, request.device.into()].into_iter().fold(mix(node.id.into(), 0), mix);
        let range = self.offload.ranges.as_mut()?.get_mut(hash as usize % RANGES)?;
        let before = Some(*range).filter(|range| range.hash == hash).unwrap_or(SeenRange { hash, times: 0, time: 0 });
        *range = SeenRange { hash, times: before.times + 1, time };
        match range.times {
            ..3 => None,
            3 => Some((2, before.time + time)),
            _ => Some((1, time)),
        }
    }

    /// The context of a launch that a vendor's library reports, and whether OMPT counts it.
    pub fn launch_context(&mut self, caller: Caller, operation: Operation) -> (&'static Node, bool) {
        if let Some(underway) = &mut self.offload.underway {
            let is_same = underway.request.operation == operation;
            underway.is_left_to_vendor |= is_same && operation == Operation::Kernel;
            // A runtime's own small copies, made on the way, are not the program's either.
            let is_counted = operation != Operation::Kernel;
            return (underway.node.parent.unwrap_or(underway.node), is_counted);
        }
        let node = self.site(caller, NodeKind::DeviceOperation, operation as u64, Hint::default()).node;
        let context = node.parent.filter(|_| node.label.kind == NodeKind::DeviceOperation);
        (context.unwrap_or(node), false)
    }

    pub fn begin_device_wait(&mut self, caller: Caller) {
        if self.state == State::Working {
            let node = self.site(caller, NodeKind::DeviceWait, 0, Hint::default()).node;
            self.begin_wait(clock::now(), node, State::AwaitingDevice);
        }
    }

    pub fn end_device_wait(&mut self) {
        if self.state == State::AwaitingDevice {
            self.end_wait(clock::now());
        }
    }
}
