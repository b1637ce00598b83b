//! The real binary against a real control plane. One process owns the cluster, and each test has a namespace.

mod admission;
mod advice;
mod all_clear;
mod cache_operator;
mod cases;
mod causes;
mod clean_up;
mod conditions;
mod connection;
mod discovery;
mod distance;
mod faults;
mod first_look;
mod gitops;
mod growth;
mod guards;
mod harm;
mod infinispan;
mod learning;
mod oracle;
mod ownership;
mod pods;
mod properties;
mod races;
mod records;
mod recreate;
mod rights;
mod sap;
mod scheduled;
mod secrecy;
mod shop;
mod show;
mod tables;
mod team;
mod tutorial;
mod twins;
mod undo;
mod world;

use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use harness::control_plane::ControlPlane;
use libtest_mimic::{Arguments, Trial};

use self::world::World;

pub type Test = (String, Box<dyn FnOnce(&World) + Send>);

/// Names each test after its module and function.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::test(&format!("{}::{}", module_path!().trim_start_matches("cluster::"), stringify!($test)), $test)),*]
    };
}

pub fn test(name: &str, body: impl FnOnce(&World) + Send + 'static) -> Test {
    (name.to_owned(), Box::new(body))
}

fn main() -> ExitCode {
    let mut arguments = Arguments::from_args();
    // Most of a test's time is spent waiting.
    arguments.test_threads = arguments.test_threads.or(Some(4));
    let plane = Arc::new(LazyLock::new(|| {
        let crds = [
            world::crds(),
            cases::crds(),
            causes::crds(),
            cache_operator::crds(),
            oracle::crds(),
            infinispan::crds(),
            sap::crds(),
            conditions::crds(),
            discovery::crds(),
            records::crds(),
            gitops::crds(),
            first_look::crds(),
            connection::crds(),
        ]
        .concat();
        Arc::new(ControlPlane::start(&crds).unwrap_or_else(|error| panic!("cannot start a control plane: {error:#}")))
    }));
    let suites = [
        distance::tests(),
        team::tests(),
        tutorial::tests(),
        growth::tests(),
        twins::tests(),
        faults::tests(),
        properties::tests(),
        pods::tests(),
        admission::tests(),
        advice::tests(),
        cases::tests(),
        causes::tests(),
        clean_up::tests(),
        conditions::tests(),
        connection::tests(),
        scheduled::tests(),
        discovery::tests(),
        learning::tests(),
        records::tests(),
        gitops::tests(),
        first_look::tests(),
        guards::tests(),
        harm::tests(),
        all_clear::tests(),
        infinispan::tests(),
        sap::tests(),
        oracle::tests(),
        ownership::tests(),
        races::tests(),
        recreate::tests(),
        rights::tests(),
        secrecy::tests(),
        show::tests(),
        tables::tests(),
        undo::tests(),
    ];
    let trial = |(name, body): Test| {
        let plane = plane.clone();
        Trial::test(name, move || {
            body(&World::new(&plane));
            Ok(())
        })
    };
    libtest_mimic::run(&arguments, suites.into_iter().flatten().map(trial).collect()).exit_code()
}
