//! From what a runtime or a vendor's library shows, through its tool interface or its entry points, to events.

mod binding;
mod data_operations;
pub mod entry_points;
mod forecast;
mod functions;
mod gomp;
mod gomp_loop;
mod gomp_target;
mod gomp_task;
mod gomp_tickets;
mod location;
mod lock_runtimes;
pub mod ompt;
mod ompt_callbacks;
mod ompt_restart;
mod ompt_target;
mod ompt_tasks;
mod ompt_trace;
pub mod region_bodies;
pub mod thunks;
pub mod vendors;
