//! Tables of functions that are found by name at run time.

/// Defines `Functions`. One without a result returns a status, which is 0 for success.
macro_rules! functions {
    (@result) => { u32 };
    (@result $result:ty) => { $result };
    ($($field:ident = $name:literal ($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Functions {
            $(pub $field: unsafe extern "C" fn($($argument),*) -> functions!(@result $($result)?),)*
        }

        impl Functions {
            /// The error is a name that was not found. Each address that `find` gives must be that of the function which
            /// the interface knows by this name.
            pub unsafe fn found_by(find: impl Fn(&core::ffi::CStr) -> Option<usize>) -> Result<Self, &'static str> {
                Ok(Self {
                    $($field: {
                        type Function = unsafe extern "C" fn($($argument),*) -> functions!(@result $($result)?);
                        let name = core::ffi::CStr::from_bytes_with_nul(concat!($name, "\0").as_bytes());
                        let address = name.ok().and_then(&find).filter(|&address| address != 0).ok_or($name)?;
                        // SAFETY: the interface gives the function of this name this type.
                        unsafe { core::mem::transmute::<usize, Function>(address) }
                    },)*
                })
            }
        }
    };
}
pub(super) use functions;
