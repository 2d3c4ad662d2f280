//! The types of resource that are read, and the attribute by which each names what it has made.

use formats::Lenient;
use model::known;
use serde_json::Value;

/// All the attributes that are ever looked at. The others can hold secrets.
pub const ATTRIBUTES: &[&str] = &["id", "arn", "self_link", "spot_instance_id", "dns_name", "name"];

pub enum Held {
    /// As a Kubernetes `providerID` would spell it.
    Vm(String),
    /// Its provider's id for a disk, an address, an interface or a load balancer; or the DNS name of one.
    Resource(String),
}

/// `None` for any other type, and for an object that has yet to get what it is for.
pub fn held_by(resource_type: &str, attributes: &Value) -> Option<Held> {
    let attribute = |name| known(attributes.text(name));
    // In old states, the `id` of GCP's is a bare name.
    let gcp_path = || attribute("self_link").and_then(|link| link.find("projects/").map(|start| &link[start..]));
    Some(match resource_type {
        "aws_instance" => Held::Vm(format!("aws:///{}", attribute("id")?)),
        "aws_spot_instance_request" => Held::Vm(format!("aws:///{}", attribute("spot_instance_id")?)),
        "google_compute_instance"
        | "google_compute_instance_from_template"
        | "google_compute_instance_from_machine_image" => {
            let ["projects", project, "zones", zone, "instances", name] = Vec::from_iter(gcp_path()?.split('/'))[..]
            else {
                return None;
            };
            Held::Vm(format!("gce://{project}/{zone}/{name}"))
        }
        "azurerm_linux_virtual_machine" | "azurerm_windows_virtual_machine" | "azurerm_virtual_machine" => {
            Held::Vm(format!("azure://{}", attribute("id")?))
        }
        "openstack_compute_instance_v2" => Held::Vm(format!("openstack:///{}", attribute("id")?)),
        // MAAS's other types only enlist a machine, which anyone may then deploy.
        "maas_instance" => Held::Vm(format!("maas:///{}", attribute("id")?)),
        // The first has `NODE/qemu/VMID`.
        "proxmox_vm_qemu" | "proxmox_virtual_environment_vm" => {
            Held::Vm(format!("proxmox://any/{}", attribute("id")?.rsplit('/').next()?))
        }
        "vsphere_virtual_machine" => Held::Vm(format!("vsphere://{}", attribute("id")?)),
        "aws_elb" => Held::Resource(attribute("dns_name")?.into()),
        "google_compute_disk"
        | "google_compute_region_disk"
        | "google_compute_address"
        | "google_compute_global_address"
        | "google_compute_forwarding_rule"
        | "google_compute_global_forwarding_rule" => Held::Resource(gcp_path()?.into()),
        "aws_ebs_volume"
        | "aws_eip"
        | "aws_network_interface"
        | "aws_lb"
        | "aws_alb"
        | "azurerm_managed_disk"
        | "azurerm_public_ip"
        | "azurerm_network_interface"
        | "azurerm_lb"
        | "openstack_blockstorage_volume_v2"
        | "openstack_blockstorage_volume_v3"
        | "openstack_networking_floatingip_v2"
        | "openstack_networking_port_v2"
        | "openstack_lb_loadbalancer_v2" => Held::Resource(attribute("id")?.into()),
        _ => return None,
    })
}
