use harness::{api::Api, control_plane::ControlPlane};
use std::sync::Arc;
pub struct World {
    pub plane: Arc<ControlPlane>,
    pub api: Api,
    pub namespace: String,
}
