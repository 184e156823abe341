// The topology of KFD, the driver's compute interface. It has a node for each partition of each GPU.

import "gpucheck/pci" as pci;
import "lib/gpus" as gpus;

/// `#{ gpus, owners, hidden }`. `gpus` maps an address to `#{ node, hive, partitions }`: its first node, its hive id as
/// text (it overflows an integer) and its number of nodes. `owners` maps a node to an address. `hidden` counts the
/// nodes that a device cgroup keeps from this process.
fn topology() {
    once("kfd:topology", || {
        let addresses = gpus::present().map(|gpu| gpu.subject);
        let found = #{ gpus: #{}, owners: #{}, hidden: 0 };
        for node in if exists(folder()) { list(folder()) } else { [] } {
            let text = ();
            try {
                text = read(`${folder()}/${node}/properties`);
            } catch (error) {
                if error.kind == "absent" { throw garbled(error.message); }
                if error.kind != "no-access" { throw error; }
                found.hidden += 1;
                continue;
            }
            if property(text, "simd_count") > 0 {
                let address = owner(text, addresses);
                let hive = text.capture(`^hive_id (\d+)`) ?? "0";
                found.owners[node] = address;
                if address !in found.gpus {
                    found.gpus[address] = #{ node: node, hive: hive, partitions: 0 };
                }
                found.gpus[address].partitions += 1;
            }
        }
        found
    })
}

/// The addresses of the other GPUs in the hive of the GPU at `address` to which it has an XGMI link.
fn peers(address) {
    let topology = topology();
    let own = topology.gpus[address];
    let peers = [];
    // All partitions have the same peers, and reading the links of each would take quadratic time.
    for path in glob(`${folder()}/${own.node}/io_links/*/properties`) {
        let link = read(path);
        let peer = topology.owners.get(`${property(link, "node_to")}`);
        let is_xgmi = property(link, "type") == 11;
        if is_xgmi && peer != () && peer != address && topology.gpus[peer].hive == own.hive {
            peers.push(peer);
        }
    }
    peers.unique()
}

private fn folder() {
    "/sys/class/kfd/kfd/topology/nodes"
}

private fn property(text, key) {
    let value = text.capture(`^${key} (\d+)`);
    if value == () {
        throw garbled(`a properties file under ${folder()} has no ${key}`);
    }
    integer(value)
}

// A partition's number stands in place of the PCI function, which gives an address that is not on the bus.
private fn owner(text, addresses) {
    let location = property(text, "location_id");
    let slot = `${to_hex(property(text, "domain"))}:${two_digits(location >> 8)}:${two_digits((location >> 3) & 31)}`;
    let exact = pci::address(`${slot}.${location & 7}`);
    if exact in addresses { exact } else { pci::address(slot) ?? slot }
}

private fn two_digits(byte) {
    to_hex(0x100 | (byte & 0xff)).sub_string(1)
}
