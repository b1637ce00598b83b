pub mod desired;
pub mod files;
pub mod object;
pub mod schema;
