mod cpu;
mod stubs;
mod tls;

pub use cpu::*;
pub use stubs::*;
pub use tls::*;
