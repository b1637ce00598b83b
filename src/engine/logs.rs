//! Reads the logs of operators out of a support bundle.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::files::logs;
use crate::object::store::{LogName, Store};
use crate::object::{Id, Json};
use crate::operator::install::Operators;
use crate::operator::rights::Rights;

/// A bundle holds every pod's log, so the operators are found first, and only their logs are kept.
pub(crate) fn add_operators_logs(paths: &[PathBuf], store: &mut Store) {
    if paths.is_empty() || !Rights::read(store).is_ok_and(|rights| !rights.grants.is_empty()) {
        return;
    }
    // By the pod's name: its namespace, its operator's container, and its other containers.
    let mut wanted: HashMap<String, (String, String, Vec<String>)> = HashMap::new();
    for kind in store.catalog.kinds.iter().filter(|kind| kind.is_custom()) {
        for install in Operators::read(&Id::new(&kind.api_version, &kind.kind, "", ""), store).installs {
            let main = install.container()["name"].plain();
            for pod in &install.pods {
                let names = pod["spec"]["containers"]
                    .items()
                    .iter()
                    .chain(pod["spec"]["initContainers"].items())
                    .map(|container| container["name"].plain());
                wanted.insert(
                    pod.name().into(),
                    (
                        pod.namespace().into(),
                        main.clone(),
                        names.filter(|name| *name != main).collect(),
                    ),
                );
            }
        }
    }
    let name_of = |file: &logs::LogFile| {
        let (pod, (namespace, main, others)) = file.words.iter().find_map(|word| wanted.get_key_value(word))?;
        let is_of_main = file.words.contains(main) || !others.iter().any(|other| file.words.contains(other));
        is_of_main.then(|| {
            (
                namespace,
                LogName {
                    pod: pod.clone(),
                    container: main.clone(),
                    is_previous: file.is_previous,
                },
            )
        })
    };
    for path in paths.iter().filter(|_| !wanted.is_empty()) {
        for (file, bytes) in logs::read(path, |file| name_of(file).is_some()) {
            if let Some((namespace, name)) = name_of(&file) {
                store.insert_log(namespace, name, &bytes);
            }
        }
    }
}
