//! A token for Resource Manager: by the variables that Azure's SDKs read; else from `az`; else for a managed identity.

use std::sync::Arc;

use async_trait::async_trait;
use azure_core::credentials::TokenCredential;
use azure_core::error::{Error, ErrorKind};
use azure_core::http::{ClientMethodOptions, ClientOptions, RetryOptions, Transport};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertion, ClientAssertionCredential,
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId,
};
use formats::Lenient;
use ingest::live::{Failure, Login};
use serde_json::Value;
use tokio::time::timeout;

use crate::environment::{METADATA_PATIENCE, output_of, variable};

const ADVICE: &str = "set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET, or run `az login`";

type Credential = azure_core::Result<Arc<dyn TokenCredential>>;

pub struct Entra {
    pub resource: String,
    pub subscription: Option<String>,
}

#[async_trait]
impl Login for Entra {
    async fn token(&self, client: &reqwest::Client) -> Result<String, Failure> {
        let transport = Some(Transport::new(Arc::new(client.clone())));
        let options = ClientOptions { transport, retry: RetryOptions::none(), ..ClientOptions::default() };
        if let Some(application) = Application::in_environment() {
            return self.token_of(application.credential(options)).await;
        }
        let failure = match self.token_of(self.of_az()).await {
            Ok(token) => return Ok(token),
            Err(failure) => failure,
        };
        let managed = timeout(METADATA_PATIENCE, self.token_of(managed_identity(options))).await;
        let neither = || Failure::permanent(format!("{failure}, and this machine has no managed identity; {ADVICE}"));
        managed.ok().and_then(Result::ok).ok_or_else(neither)
    }
}

impl Entra {
    async fn token_of(&self, credential: Credential) -> Result<String, Failure> {
        let scope = format!("{}/.default", self.resource.trim_end_matches('/'));
        let token = async { credential?.get_token(&[&scope], None).await }.await;
        let token = token.map_err(|error| Failure::permanent(Failure::root_of(&error)))?;
        Ok(token.token.secret().into())
    }

    fn of_az(&self) -> Credential {
        let options = AzureCliCredentialOptions { subscription: self.subscription.clone(), ..Default::default() };
        Ok(AzureCliCredential::new(Some(options))?)
    }
}

fn managed_identity(client_options: ClientOptions) -> Credential {
    let user_assigned_id = variable("AZURE_CLIENT_ID").map(UserAssignedId::ClientId);
    Ok(ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions { user_assigned_id, client_options }))?)
}

struct Application {
    tenant: String,
    id: String,
    proof: Proof,
}

enum Proof {
    Secret(String),
    Federated(TokenFile),
}

impl Application {
    fn in_environment() -> Option<Self> {
        let federated = variable("AZURE_FEDERATED_TOKEN_FILE").map(|path| Proof::Federated(TokenFile(path)));
        let proof = federated.or_else(|| variable("AZURE_CLIENT_SECRET").map(Proof::Secret))?;
        Some(Self { tenant: variable("AZURE_TENANT_ID")?, id: variable("AZURE_CLIENT_ID")?, proof })
    }

    fn credential(self, client_options: ClientOptions) -> Credential {
        Ok(match self.proof {
            Proof::Secret(secret) => {
                let options = ClientSecretCredentialOptions { client_options };
                ClientSecretCredential::new(&self.tenant, self.id, secret.into(), Some(options))?
            }
            Proof::Federated(file) => {
                let options = ClientAssertionCredentialOptions { client_options };
                ClientAssertionCredential::new(self.tenant, self.id, file, Some(options))?
            }
        })
    }
}

/// `WorkloadIdentityCredential` would send the newline at the end of the file too.
#[derive(Debug)]
struct TokenFile(String);

#[async_trait]
impl ClientAssertion for TokenFile {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        let unreadable = |cause| Error::with_message(ErrorKind::Credential, format!("cannot read {}: {cause}", self.0));
        Ok(std::fs::read_to_string(&self.0).map_err(unreadable)?.trim().into())
    }
}

pub async fn current_subscription() -> Result<String, Failure> {
    if let Some(id) = variable("AZURE_SUBSCRIPTION_ID") {
        return Ok(id);
    }
    let account = account_of_az().await.map_err(|failure| failure.of("no subscription is named in `subscriptions`"))?;
    Ok(account.text("id").into())
}

pub async fn principal() -> Result<String, Failure> {
    match Application::in_environment() {
        Some(Application { id, .. }) => Ok(format!("the application {id}")),
        None => Ok(account_of_az().await?.text("user.name").into()),
    }
}

async fn account_of_az() -> Result<Value, Failure> {
    let printed = output_of("az", &["account", "show", "--output=json"]).await;
    let printed = printed.map_err(|failure| Failure::permanent(format!("{failure}; {ADVICE}")))?;
    serde_json::from_str(&printed).map_err(|_| Failure::permanent("`az account show` does not print JSON"))
}
