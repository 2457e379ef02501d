//! A sampled thread, as [`omprun_record::Sharing`] takes it.

use omprun_sys::arch::{self, SignalContext};
use omprun_sys::os::checked;
use omprun_unwind::arch::REGISTERS;

use crate::modules::Modules;

pub struct Interrupted<'a>(pub &'a SignalContext, pub &'a Modules);

impl omprun_record::Interrupted for Interrupted<'_> {
    fn registers(&self) -> [u64; REGISTERS] {
        arch::registers(self.0)
    }

    fn flags(&self) -> u64 {
        arch::flags(self.0)
    }

    fn read_code(&self, address: u64, into: &mut [u8]) -> bool {
        checked::read(address, into)
    }

    fn static_place(&self, address: u64) -> Option<(u32, u64)> {
        self.1.static_place(address)
    }
}
