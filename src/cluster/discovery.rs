//! Which kinds the server serves. `kube`'s discovery keeps no short names, and waits minutes for a dead API.

use futures::{StreamExt, stream};
use serde_json::Value;

use super::connect::Cluster;
use super::failure::Failure;
use super::request::{Request, api_root};
use crate::object::Json;
use crate::object::kinds::{Catalog, Kind};
use crate::object::metadata::name_of;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

impl Cluster {
    pub(super) async fn discover(&self) -> Result<Catalog, Failure> {
        let (mut catalog, minor_version) =
            futures::try_join!(self.discover_kinds(), async { Ok(self.minor_version().await) })?;
        catalog.minor_version = minor_version;
        Ok(catalog)
    }

    /// The server's minor version: the 34 of `v1.34.3-eks-1`. A server that does not give one can still be used.
    async fn minor_version(&self) -> Option<u32> {
        self.git_version().await.ok()?.split('.').nth(1)?.parse().ok()
    }

    pub(crate) async fn git_version(&self) -> Result<String, Failure> {
        let (version, _): (Value, _) = self.send(&Request::get("/version")).await?;
        Ok(version["gitVersion"].text().into())
    }

    pub(crate) async fn is_ready(&self) -> bool {
        self.send_for_bytes(&Request::get("/readyz")).await.is_ok()
    }

    async fn discover_kinds(&self) -> Result<Catalog, Failure> {
        let requests = ["/api", "/apis"].map(|path| Request {
            media_type: AGGREGATED,
            ..Request::get(path)
        });
        let (core, groups): (Value, Value) = futures::try_join!(self.read(&requests[0]), self.read(&requests[1]))?;
        let mut catalog = Catalog::default();
        if groups["kind"] != "APIGroupDiscoveryList" {
            return Ok(self.discover_one_by_one(&groups).await);
        }
        for group in core["items"].items().iter().chain(groups["items"].items()) {
            for version in group["versions"].items() {
                let api_version = format!("{}/{}", name_of(group), version["version"].text())
                    .trim_start_matches('/')
                    .to_owned();
                // The server still lists what a dead API once served, and each request to it would hang.
                if version["freshness"] == "Stale" {
                    catalog.unavailable.push(api_version);
                    continue;
                }
                for resource in version["resources"].items() {
                    add(&mut catalog, aggregated_kind(&api_version, resource), resource);
                }
            }
        }
        Ok(catalog)
    }

    /// Asks for each group version in turn, for a server, or a proxy in front of a server, that lacks aggregated
    /// discovery.
    async fn discover_one_by_one(&self, groups: &Value) -> Catalog {
        let versions = groups["groups"]
            .items()
            .iter()
            .flat_map(|group| group["versions"].items())
            .map(|version| version["groupVersion"].text());
        let lists = stream::iter(["v1"].into_iter().chain(versions))
            .map(async |version| (version, self.read::<Value>(&Request::get(api_root(version))).await));
        let mut catalog = Catalog::default();
        for (api_version, list) in lists.buffered(super::slots::WIDTH).collect::<Vec<_>>().await {
            match list {
                Ok(list) => {
                    let all = list["resources"].items();
                    for resource in all {
                        add(&mut catalog, listed_kind(api_version, resource, all), resource);
                    }
                }
                Err(_) => catalog.unavailable.push(api_version.into()),
            }
        }
        catalog
    }
}

fn add(catalog: &mut Catalog, kind: Option<Kind>, resource: &Value) {
    if !resource["verbs"].items().iter().any(|verb| verb == "watch") {
        catalog.views.extend(kind.clone());
    }
    catalog.kinds.extend(kind);
}

/// From an APIResourceDiscovery. A kind that cannot be listed is of no use.
fn aggregated_kind(api_version: &str, resource: &Value) -> Option<Kind> {
    can_list(resource).then(|| Kind {
        api_version: api_version.into(),
        kind: resource["responseKind"]["kind"].text().into(),
        plural: resource["resource"].text().into(),
        aliases: aliases(&resource["singularResource"], resource),
        categories: resource["categories"].items().iter().map(Json::plain).collect(),
        has_status: resource["subresources"]
            .items()
            .iter()
            .any(|inner| inner["subresource"] == "status"),
        namespaced: resource["scope"] == "Namespaced",
    })
}

/// The kind that an APIResource describes. `all` are the APIResources of the same group and version, which include its
/// subresources.
fn listed_kind(api_version: &str, resource: &Value, all: &[Value]) -> Option<Kind> {
    let plural = resource["name"].text();
    can_list(resource).then(|| Kind {
        api_version: api_version.into(),
        kind: resource["kind"].text().into(),
        plural: plural.into(),
        aliases: aliases(&resource["singularName"], resource),
        categories: resource["categories"].items().iter().map(Json::plain).collect(),
        has_status: all.iter().any(|other| other["name"] == format!("{plural}/status")),
        namespaced: resource["namespaced"] == true,
    })
}

fn can_list(resource: &Value) -> bool {
    resource["verbs"].items().iter().any(|verb| verb == "list")
}

fn aliases(singular: &Value, resource: &Value) -> Vec<String> {
    [singular]
        .into_iter()
        .chain(resource["shortNames"].items())
        .filter(|name| !name.is_blank())
        .map(Json::plain)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_watched_is_served_and_not_searched() {
        let mut catalog = Catalog::default();
        for (kind, verbs) in [("Site", ["list", "watch"]), ("PackageManifest", ["list", "get"])] {
            let resource = serde_json::json!({"kind": kind, "verbs": verbs});
            add(&mut catalog, listed_kind("example.com/v1", &resource, &[]), &resource);
        }
        assert_eq!(catalog.kinds.len(), 2);
        assert_eq!(catalog.stored().map(|kind| &kind.kind).collect::<Vec<_>>(), ["Site"]);
    }
}
