//! The only HTTP client, and the shell's proxy. Connections stay open between runs, and only a download or a fetch follows redirects.

mod download;
mod error;
pub mod fetch;
mod health;
mod http;
pub mod listeners;
mod preconnect;
pub mod proxy;
mod retry_after;
mod tls;

pub use download::{Download, DownloadError, fetch_page};
pub use error::{NetError, cause};
pub use http::Http;
pub use retry_after::retry_after;
pub use tls::certificate_advice;
