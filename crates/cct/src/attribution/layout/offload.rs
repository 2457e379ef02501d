//! Places target constructs, device operations and the frames of offload runtimes.

use omprun_format::read::NodeInfo;

use super::{CodeKind, Placer, Slot};
use crate::attribution::devices;
use crate::attribution::modules::Module;
use crate::marks::{self, MARKS};
use crate::symbolizer::Symbol;
use crate::{Activity, FrameKind, Location, Operation, Place, Shared, Tree, base_name, kernels, operation_name};

/// Whether a function that an offload runtime reached works for it, as libffi, libLLVM and a stripped runtime do.
pub fn is_helper(module: &Module, symbol: &Symbol) -> bool {
    !(symbol.is_named || symbol.location.line > 0) || !module.is_users(symbol)
}

impl Slot {
    /// The innermost target construct's pragma, or else the user's call.
    pub fn launched_at(&self, tree: &Tree) -> Place {
        let mut frames = tree.ancestry(self.user).take_while(|_| self.in_target).map(|it| &tree.location(it).frame);
        match frames.find(|frame| frame.kind == FrameKind::Target) {
            Some(target) => Place { function: target.function.clone(), file: target.file.clone(), line: target.line },
            None => tree.location(self.user).place(),
        }
    }
}

impl Placer<'_> {
    pub(super) fn target(&mut self, above: Slot, position: u32, node: &NodeInfo) -> Slot {
        // A region that has its body ran on the host, so no device was awaited in it.
        if node.module.is_some() {
            return self.construct(above, position, node, FrameKind::Target, "target");
        }
        let above = match self.profile.source_locations.get(&(node.address >> 8)) {
            Some((file, line)) => self.at_pragma(above, file, *line),
            None => above,
        };
        let slot = self.construct(above, position, node, FrameKind::Target, "target");
        self.awaiting_device(Slot { in_target: true, ..slot })
    }

    /// Moves the caller to the pragma: Clang gives the call no line, or that of the code before it.
    fn at_pragma(&mut self, above: Slot, file: &str, line: u32) -> Slot {
        let caller = self.tree.location(above.user);
        // The debug information has the whole path, and the pragma only the compiler's argument.
        let known = caller.file.iter().chain(&caller.frame.file).find(|it| base_name(it) == base_name(file));
        let file = known.cloned().unwrap_or_else(|| Shared::new(file.into()));
        let location = Location { file: Some(file), line, ..caller.clone() };
        let moved = self.tree.child(self.tree.parent(above.user), location);
        Slot { user: moved, ..above.at(moved) }
    }

    fn awaiting_device(&mut self, slot: Slot) -> Slot {
        let leaf = self.at_callers_line(slot, &MARKS.device_wait);
        Slot { leaf, code_kind: CodeKind::Offload, activity: Activity::DeviceWait, ..slot }
    }

    pub(super) fn offload_frame(&mut self, above: Slot, module: &Module, address: u64) -> Slot {
        match self.hides_offload {
            true => self.awaiting_device(above),
            false => self.offload_symbols(above, &module.code(address)),
        }
    }

    pub(super) fn offload_symbols(&mut self, above: Slot, symbols: &[Symbol]) -> Slot {
        let slot = self.awaiting_device(above);
        let shown = if self.hides_offload { &[] } else { symbols };
        shown.iter().fold(slot, |slot, symbol| self.push(slot, &symbol.location))
    }

    pub(super) fn device_code(&mut self, above: Slot) -> Slot {
        let slot = above.in_user_code();
        if *self.tree.location(slot.cursor) == MARKS.device_code { slot } else { self.push(slot, &MARKS.device_code) }
    }

    pub(super) fn operation(&mut self, mut above: Slot, node: &NodeInfo) -> Slot {
        let Some(operation) = devices::operation(node) else { return above };
        let mut name = format!("<gpu {}>", operation_name(operation));
        if operation == Operation::Kernel {
            let symbol = self.profile.kernel_names.get(&(node.address >> 8)).map_or("", String::as_str);
            let caller = self.tree.location(above.user);
            let kernel = kernels::name(symbol, &above.launched_at(self.tree));
            // nvcc launches a kernel through a host function of the same name, whose line is the kernel's definition.
            let is_stub =
                above.code_kind == CodeKind::Offload && above.user == above.cursor && caller.frame.name == kernel;
            if let Some(launcher) = self.tree.parent(above.user).filter(|_| is_stub && !symbol.is_empty()) {
                above = Slot { user: launcher, ..above.at(launcher) };
            }
            name = format!("{name} {kernel}");
        }
        let mark = match operation {
            Operation::Synchronize => MARKS.device_sync.clone(),
            _ => marks::mark(FrameKind::Device, &name),
        };
        Slot { leaf: self.at_callers_line(above, &mark), ..above }
    }
}
