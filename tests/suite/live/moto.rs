//! moto, which plays AWS's EC2, Auto Scaling, EKS, Organizations, S3, SQS, STS and IAM.

use std::process::Command;

use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::harness::{Ledger, Process, block_on, client, free_port, installed};

pub const ACCOUNT: &str = "123456789012";

pub struct Moto {
    pub url: String,
    _process: Process,
    _files: Ledger,
}

impl Moto {
    pub fn start() -> Option<Self> {
        let (mut command, port) = (Command::new(installed("python")?.join("moto_server")), free_port());
        let (files, url) = (Ledger::new(), format!("http://127.0.0.1:{port}"));
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]).env_clear();
        command.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")]);
        let mut process = Process::start(&mut command, &files.path(""));
        process.until("moto answers", |_| block_on(client().get(format!("{url}/moto-api/")).send()).ok());
        Some(Self { url, _process: process, _files: files })
    }

    /// What makes a command use it.
    pub fn variables(&self) -> [(&str, &str); 4] {
        let keys = [("AWS_ACCESS_KEY_ID", "testing"), ("AWS_SECRET_ACCESS_KEY", "testing")];
        [keys[0], keys[1], ("AWS_REGION", "us-west-2"), ("AWS_ENDPOINT_URL", &self.url)]
    }

    /// It tells the service and the region by the signature, which it does not check by default. A region may follow the service.
    fn request(&self, service: &str, method: Method, path: &str) -> RequestBuilder {
        let (service, region) = service.split_once(' ').unwrap_or((service, "us-west-2"));
        let signature =
            format!("AWS4-HMAC-SHA256 Credential=testing/20260101/{region}/{service}/aws4_request, Signature=0");
        client().request(method, format!("{}{path}", self.url)).header("authorization", signature)
    }

    #[track_caller]
    pub fn call(&self, service: &str, action: &str, params: &[(&str, &str)]) -> String {
        let form = serde_urlencoded::to_string([&[("Action", action)], params].concat()).unwrap();
        succeed(
            self.request(service, Method::POST, "/")
                .header("content-type", "application/x-www-form-urlencoded")
                .body(form),
        )
    }

    /// Calls an API that speaks JSON.
    #[track_caller]
    pub fn post(&self, service: &str, (path, target): (&str, &str), body: Value) -> Value {
        let media_type = if target.is_empty() { "application/json" } else { "application/x-amz-json-1.1" };
        let request = self.request(service, Method::POST, path).header("x-amz-target", target);
        serde_json::from_str(&succeed(request.header("content-type", media_type).body(body.to_string()))).unwrap()
    }

    #[track_caller]
    pub fn put(&self, path: &str, content: Vec<u8>) {
        succeed(self.request("s3", Method::PUT, path).header("content-type", "application/octet-stream").body(content));
    }

    #[track_caller]
    pub fn delete(&self, service: &str, path: &str) {
        succeed(self.request(service, Method::DELETE, path));
    }

    pub fn make_bucket(&self, name: &str) {
        let settings =
            "<CreateBucketConfiguration><LocationConstraint>us-west-2</LocationConstraint></CreateBucketConfiguration>";
        self.put(&format!("/{name}"), settings.into());
    }

    /// From now on it checks each signature, and each call against its caller's policies.
    pub fn enforce_permissions(&self) {
        succeed(
            client().post(format!("{}/moto-api/reset-auth", self.url)).header("content-type", "text/plain").body("0"),
        );
    }

    /// As OpenShift does for a Machine of the cluster `prod`. Returns its id.
    pub fn launch(&self, machine: &str) -> String {
        self.launch_in("us-west-2", "m1.small", &[("Name", machine), ("kubernetes.io/cluster/prod", "owned")])
    }

    pub fn launch_in(&self, region: &str, instance_type: &str, tags: &[(&str, &str)]) -> String {
        let tag = |(number, (key, value)): (usize, &(&str, &str))| {
            [("Key", *key), ("Value", *value)]
                .map(|(part, text)| (format!("TagSpecification.1.Tag.{number}.{part}"), text.to_owned()))
        };
        let tags: Vec<_> = (1..).zip(tags).flat_map(tag).collect();
        let mut params = vec![
            ("ImageId", "ami-12345678"),
            ("MinCount", "1"),
            ("MaxCount", "1"),
            ("InstanceType", instance_type),
            ("TagSpecification.1.ResourceType", "instance"),
        ];
        params.extend(tags.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        element(&self.call(&format!("ec2 {region}"), "RunInstances", &params), "instanceId")
    }

    pub fn tag(&self, id: &str, tags: &[(&str, &str)]) {
        for (key, value) in tags {
            self.call("ec2", "CreateTags", &[("ResourceId.1", id), ("Tag.1.Key", key), ("Tag.1.Value", value)]);
        }
    }

    pub fn terminate(&self, id: &str) {
        self.call("ec2", "TerminateInstances", &[("InstanceId.1", id)]);
    }
}

#[track_caller]
pub fn element(xml: &str, name: &str) -> String {
    xml.split_once(&format!("<{name}>"))
        .unwrap_or_else(|| panic!("no {name} in {xml}"))
        .1
        .split('<')
        .next()
        .unwrap()
        .into()
}

#[track_caller]
fn succeed(request: RequestBuilder) -> String {
    let (status, text) = block_on(async {
        let response = request.send().await.unwrap();
        (response.status(), response.text().await.unwrap())
    });
    assert!(status.is_success(), "{text}");
    text
}
