pub mod branches;
pub mod churn;
pub mod commands;
pub mod editor;
pub mod harnery;
pub mod idle;
mod liveness;
pub mod load;
pub mod relay;
