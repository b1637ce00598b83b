//! Which kinds the server serves. `kube`'s discovery keeps no short names, and waits minutes for a dead API.

use futures::{StreamExt, stream};
use serde_json::Value;

use super::request::{Request, api_root};
use super::{Cluster, Failure};
use crate::object::Json;
use crate::object::kinds::{Catalog, Kind};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

impl Cluster {
    pub(super) async fn discover(&self) -> Result<Catalog, Failure> {
        let requests = ["/api", "/apis"].map(|path| Request { media_type: AGGREGATED, ..Request::get(path) });
        let (core, groups): (Value, Value) = futures::try_join!(self.read(&requests[0]), self.read(&requests[1]))?;
        let mut catalog = Catalog::default();
        if groups["kind"] != "APIGroupDiscoveryList" {
            return Ok(self.discover_one_by_one(&groups).await);
        }
        for group in core["items"].items().iter().chain(groups["items"].items()) {
            for version in group["versions"].items() {
                let api_version =
                    format!("{}/{}", group.name(), version["version"].text()).trim_start_matches('/').to_owned();
                // The server still lists what a dead API once served, and each request to it would hang.
                if version["freshness"] == "Stale" {
                    catalog.unavailable.push(api_version);
                    continue;
                }
                catalog.kinds.extend(version["resources"].items().iter().filter_map(|resource| {
                    kind(
                        &api_version,
                        resource,
                        &resource["responseKind"]["kind"],
                        [&resource["resource"], &resource["singularResource"]],
                        resource["scope"] == "Namespaced",
                    )
                }));
            }
        }
        Ok(catalog)
    }

    /// For a server, or a proxy in front of one, that lacks aggregated discovery.
    async fn discover_one_by_one(&self, groups: &Value) -> Catalog {
        let versions = groups["groups"]
            .items()
            .iter()
            .flat_map(|group| group["versions"].items())
            .map(|version| version["groupVersion"].text());
        let lists = stream::iter(["v1"].into_iter().chain(versions))
            .map(async |version| (version, self.read::<Value>(&Request::get(api_root(version))).await));
        let mut catalog = Catalog::default();
        for (api_version, list) in lists.buffered(super::read::WIDTH).collect::<Vec<_>>().await {
            match list {
                Ok(list) => catalog.kinds.extend(list["resources"].items().iter().filter_map(|resource| {
                    kind(
                        api_version,
                        resource,
                        &resource["kind"],
                        [&resource["name"], &resource["singularName"]],
                        resource["namespaced"] == true,
                    )
                    .map(|kind| {
                        let status = format!("{}/status", kind.plural);
                        Kind {
                            has_status: list["resources"].items().iter().any(|other| other["name"] == status),
                            ..kind
                        }
                    })
                })),
                Err(_) => catalog.unavailable.push(api_version.into()),
            }
        }
        catalog
    }
}

fn kind(
    api_version: &str,
    resource: &Value,
    kind: &Value,
    [plural, singular]: [&Value; 2],
    namespaced: bool,
) -> Option<Kind> {
    let strings = |field: &str| resource[field].items().iter().map(Json::plain).collect::<Vec<_>>();
    strings("verbs").contains(&"list".to_owned()).then(|| Kind {
        api_version: api_version.into(),
        kind: kind.text().into(),
        plural: plural.text().into(),
        aliases: [singular.text().to_owned()]
            .into_iter()
            .chain(strings("shortNames"))
            .filter(|name| !name.is_empty())
            .collect(),
        categories: strings("categories"),
        has_status: resource["subresources"].items().iter().any(|inner| inner["subresource"] == "status"),
        namespaced,
    })
}
