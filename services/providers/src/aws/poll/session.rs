//! Credentials from the standard chain, and requests that are signed with them.

use std::time::{Duration, SystemTime};

use aws_config::sts::AssumeRoleProvider;
use aws_config::{Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use aws_types::service_config::ServiceConfigKey;
use ingest::live::{Failure, http};
use reqwest::{Method, RequestBuilder};

use crate::environment::variable;

/// Every account has it, so a login that names no region starts there.
pub const FIRST_REGION: &str = "us-east-1";
const RENEW_BEFORE: Duration = Duration::from_mins(5);

#[derive(Default)]
pub struct AwsLogin {
    pub profile: Option<String>,
    pub role_arn: Option<String>,
    pub region: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct AwsService {
    /// As in its host name and its permissions.
    pub name: &'static str,
    /// As in `AWS_ENDPOINT_URL_<ID>`.
    pub id: &'static str,
}

pub const S3: AwsService = AwsService { name: "s3", id: "S3" };

pub struct AwsSession {
    pub region: String,
    config: SdkConfig,
    credentials: Credentials,
    http: reqwest::Client,
}

impl AwsSession {
    pub async fn open(AwsLogin { profile, role_arn, region }: &AwsLogin) -> Result<Self, Failure> {
        let mut loader = aws_config::from_env();
        if let Some(profile) = profile {
            // The chain would put keys in the environment before a profile that was asked for by name.
            let own = aws_config::profile::ProfileFileCredentialsProvider::builder().profile_name(profile);
            let of_profile = aws_config::profile::ProfileFileRegionProvider::builder().profile_name(profile).build();
            let region = aws_config::meta::region::RegionProviderChain::first_try(region.clone().map(Region::new));
            let region = region.or_else(of_profile).or_default_provider().region().await;
            let settings = aws_config::provider_config::ProviderConfig::without_region().with_region(region);
            loader = loader.profile_name(profile).credentials_provider(own.configure(&settings).build());
        }
        if let Some(region) = region {
            loader = loader.region(Region::new(region.clone()));
        }
        let mut config = loader.load().await;
        if config.region().is_none() {
            config = config.into_builder().region(Region::new(FIRST_REGION)).build();
        }
        let provided = match (role_arn, config.credentials_provider()) {
            (Some(role), _) => {
                let role = AssumeRoleProvider::builder(role).session_name("vmledger").configure(&config);
                role.build().await.provide_credentials().await
            }
            (None, Some(chain)) => chain.provide_credentials().await,
            (None, None) => Err(CredentialsError::not_loaded_no_source()),
        };
        let credentials = provided.map_err(|error| no_login(&error, profile.as_deref(), role_arn.as_deref()))?;
        let http = http::client(variable("AWS_CA_BUNDLE").as_ref().map(AsRef::as_ref))?;
        Ok(Self { region: config.region().map_or(FIRST_REGION.into(), Region::to_string), config, credentials, http })
    }

    pub fn is_expiring(&self) -> bool {
        self.credentials.expiry().is_some_and(|expiry| expiry < SystemTime::now() + RENEW_BEFORE)
    }

    /// The endpoint that the user has put in the place of AWS's own.
    pub fn other_endpoint(&self, service: AwsService) -> Option<String> {
        let key = ServiceConfigKey::builder().service_id(service.id).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let own = self.config.service_config().zip(key.build().ok()).and_then(|(config, key)| config.load_config(key));
        own.as_deref().or(self.config.endpoint_url()).map(|url| url.trim_end_matches('/').into())
    }

    pub fn signed(
        &self,
        (service, region): (AwsService, &str),
        (method, url): (Method, &str),
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<RequestBuilder, Failure> {
        let unsigned = |cause: &dyn std::fmt::Display| Failure::permanent(format!("cannot sign the request: {cause}"));
        let mut settings = SigningSettings::default();
        if service == S3 {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let identity = self.credentials.clone().into();
        let params = SigningParams::builder().identity(&identity).region(region).name(service.name);
        let params =
            params.time(SystemTime::now()).settings(settings).build().map_err(|error| unsigned(&error))?.into();
        let signable = SignableRequest::new(method.as_str(), url, headers.iter().copied(), SignableBody::Bytes(body));
        let (signature, _) =
            signable.and_then(|request| sign(request, &params)).map_err(|error| unsigned(&error))?.into_parts();
        let request = self.http.request(method, url).body(body.to_vec());
        Ok(headers
            .iter()
            .copied()
            .chain(signature.headers())
            .fold(request, |request, (name, value)| request.header(name, value)))
    }
}

pub fn domain(region: &str) -> &'static str {
    if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" }
}

fn no_login(error: &CredentialsError, profile: Option<&str>, role: Option<&str>) -> Failure {
    let profile = profile.map(|name| format!(" --profile {name}")).unwrap_or_default();
    let advice = format!("`aws sso login{profile}` or `aws configure{profile}` makes one");
    let causes = std::iter::successors(Some::<&dyn std::error::Error>(error), |error| error.source());
    // The innermost is a dump of the answer.
    let cause =
        causes.map(ToString::to_string).filter(|cause| !cause.starts_with("Error {")).last().unwrap_or_default();
    Failure::permanent(match (error, role) {
        (CredentialsError::CredentialsNotLoaded(_), _) => format!("found no AWS login; {advice}"),
        (_, Some(role)) => {
            format!("cannot assume {role}, which needs sts:AssumeRole and its trust: {}", Failure::quote(&cause))
        }
        _ => format!("the AWS login does not work ({}); {advice}", Failure::quote(&cause)),
    })
}
