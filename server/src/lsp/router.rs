//! Calls each request's typed handler, and writes its result as JSON.
//!
//! tower-lsp's own router first turns a result into a tree of `serde_json::Value`, which for a large file's tokens or
//! edits costs several times the work of finding them. So tower-lsp gets the lifecycle and the notifications, and the
//! requests come here.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use futures::FutureExt;
use futures::future::{self, AbortHandle, Aborted, LocalBoxFuture};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Id, Result};
use tower_lsp::lsp_types::request::Request;
use tower_lsp::lsp_types::{TextDocumentIdentifier, Url};

use super::backend::Backend;
use super::stdio;
use super::view::View;

/// The JSON of a successful response, or the error to respond with.
pub type Reply = LocalBoxFuture<'static, Result<String>>;

#[derive(Default)]
pub struct Router {
    handlers: HashMap<&'static str, Box<dyn Fn(Call) -> Reply>>,
    /// The requests that have no response yet, for the client to cancel.
    pending: Rc<RefCell<HashMap<Id, AbortHandle>>>,
}

pub struct Call {
    pub backend: Backend,
    pub id: Id,
    pub params: Value,
}

impl Router {
    /// The handler runs on the thread that handles messages, so it must await any long work.
    pub fn on<R: Request>(
        self,
        handler: impl AsyncFn(&Backend, R::Params) -> Result<R::Result> + Copy + 'static,
    ) -> Self {
        self.add::<R>(async move |call| Ok(success(&call.id, handler(&call.backend, call.params()?).await?)))
    }

    /// The handler runs on the worker of the request's `textDocument`. For one that is not open, the result is null.
    pub fn on_document<R: Request<Params: Send> + 'static>(
        self,
        handler: fn(&View, R::Params) -> R::Result,
    ) -> Self {
        self.add::<R>(async move |call| call.run_on_worker::<R>(handler).await)
    }

    /// As [`Self::on_document`], for a result with edits. Those are refused while the server's text is not the client's.
    pub fn on_edit<R: Request<Params: Send> + 'static>(
        self,
        handler: fn(&View, R::Params) -> R::Result,
    ) -> Self {
        self.add::<R>(async move |call| {
            call.backend.require_in_sync(&call.document()?)?;
            call.run_on_worker::<R>(handler).await
        })
    }

    fn add<R: Request>(mut self, handler: impl AsyncFn(Call) -> Result<String> + Copy + 'static) -> Self {
        let boxed = move |call| async move { handler(call).await }.boxed_local();
        let earlier = self.handlers.insert(R::METHOD, Box::new(boxed));
        assert!(earlier.is_none(), "`{}` has two handlers", R::METHOD);
        self
    }

    pub fn handles(&self, method: &str) -> bool {
        self.handlers.contains_key(method)
    }

    /// Panics unless the router [`handles`](Self::handles) the method.
    pub fn call(&self, method: &str, call: Call) -> Reply {
        let id = call.id.clone();
        let (reply, abort) = future::abortable(self.handlers[method](call));
        self.pending.borrow_mut().insert(id.clone(), abort);
        let pending = self.pending.clone();
        async move {
            let outcome = reply.await;
            pending.borrow_mut().remove(&id);
            outcome.unwrap_or_else(|Aborted| Err(Error::request_cancelled()))
        }
        .boxed_local()
    }

    /// Drops the request's handler at the point where it waits.
    pub fn cancel(&self, id: &Id) {
        if let Some(abort) = self.pending.borrow().get(id) {
            abort.abort();
        }
    }
}

impl Call {
    fn params<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.params).map_err(|error| Error::invalid_params(error.to_string()))
    }

    fn document(&self) -> Result<Url> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct DocumentParams {
            text_document: TextDocumentIdentifier,
        }
        Ok(self.params::<DocumentParams>()?.text_document.uri)
    }

    /// The worker also writes the JSON, so that a large result holds up no other document.
    async fn run_on_worker<R: Request<Params: Send> + 'static>(
        self,
        handler: fn(&View, R::Params) -> R::Result,
    ) -> Result<String> {
        let params = self.params()?;
        let id = self.id.clone();
        let query = move |view: &View| Some(success(&id, handler(view, params)));
        let response = self.backend.query(&self.document()?, query).await?;
        Ok(response.unwrap_or_else(|| success(&self.id, Value::Null)))
    }
}

fn success(id: &Id, result: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Response<'a, T> {
        jsonrpc: &'static str,
        result: T,
        id: &'a Id,
    }
    stdio::json(&Response { jsonrpc: "2.0", result, id })
}
