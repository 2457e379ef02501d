mod bytes;
mod stubs;
mod tls;

pub use stubs::*;
pub(crate) use tls::per_thread;
