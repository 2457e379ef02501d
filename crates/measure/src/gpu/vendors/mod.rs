//! The back ends for the GPU vendors' libraries.
