//! From what a runtime shows, through OMPT or through its entry points, to the model in [`crate::openmp`].

pub mod binding;
mod entry_points;
mod gomp;
pub mod gomp_task;
pub mod ompt;
mod ompt_callbacks;
mod ompt_target;
pub mod survey;
pub mod swap;
