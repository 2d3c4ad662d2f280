//! What AWS says when it refuses a call. Each of its protocols wraps that in its own way.

use serde::Deserialize;

use super::xml;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ApiError {
    #[serde(alias = "__type")]
    pub code: String,
    #[serde(alias = "message")]
    pub message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct QueryResponse {
    error: ApiError,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Ec2Response {
    errors: Ec2Errors,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Ec2Errors {
    error: Vec<ApiError>,
}

impl ApiError {
    /// It is empty if the body is not AWS's, as when a proxy has answered.
    pub fn of(body: &[u8]) -> Self {
        let of_json = || serde_json::from_slice(body).ok();
        let of_query = || xml::parse(body).ok().map(|QueryResponse { error }| error);
        let of_ec2 = || xml::parse::<Ec2Response>(body).ok()?.errors.error.into_iter().next();
        let of_s3 = || xml::parse(body).ok();
        of_json().or_else(of_query).or_else(of_ec2).or_else(of_s3).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_protocols_error() {
        let error = "<Error><Code>Denied</Code><Message>no</Message></Error>";
        for body in [
            r#"{"__type": "Denied", "message": "no"}"#.to_owned(),
            format!("<ErrorResponse>{error}<RequestId>1</RequestId></ErrorResponse>"),
            format!("<Response><Errors>{error}</Errors></Response>"),
            error.to_owned(),
        ] {
            assert_eq!(
                ApiError::of(body.as_bytes()),
                ApiError { code: "Denied".into(), message: "no".into() },
                "{body}"
            );
        }
        assert_eq!(ApiError::of(b"Bad Gateway"), ApiError::default());
    }
}
