mod tables;
mod world;
pub type Test = fn(&world::World);
#[macro_export]
macro_rules! tests { ($($t:ident),*) => { vec![$($t as $crate::Test),*] } }
fn main() {
    let plane = std::sync::Arc::new(harness::control_plane::ControlPlane::start(&[]).unwrap());
    plane.api.create_namespace("t");
    let w = world::World { api: plane.api.clone(), plane, namespace: "t".into() };
    for t in tables::tests() {
        t(&w)
    }
}
