# Turns the output of `cargo metadata` into CycloneDX. It keeps the packages in $crates, whose lines start "NAME vVERSION".

def purl: "pkg:cargo/\(.name)@\(.version | @uri)";

def component($type): {
  type: $type,
  "bom-ref": purl,
  name,
  version,
  purl: purl,
  # Older crates write "MIT/Apache-2.0", which is not an SPDX expression.
  licenses: [.license | values | {expression: gsub(" */ *"; " OR ")}]
};

($crates | split("\n") | map(split(" ")[:2] | join(" "))) as $wanted
| .resolve as $graph
| [.packages[] | select("\(.name) v\(.version)" | IN($wanted[]))] as $packages
| ($packages | map({key: .id, value: purl}) | from_entries) as $purls
| {
  bomFormat: "CycloneDX",
  specVersion: "1.5",
  serialNumber: "urn:uuid:\($serial)",
  version: 1,
  metadata: {
    timestamp: (now | todate),
    component: ($packages[] | select(.id == $graph.root) | component("application"))
  },
  components: [$packages[] | select(.id != $graph.root) | component("library")],
  dependencies: [
    $graph.nodes[]
    | select($purls[.id])
    # The kind of a dependency is null unless it is for tests or for a build script.
    | {ref: $purls[.id], dependsOn: [.deps[] | select(any(.dep_kinds[]; .kind == null)) | $purls[.pkg] | values]}
  ]
}
