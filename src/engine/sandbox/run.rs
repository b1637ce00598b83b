//! Opens a sandbox for a piece of work, and removes it however that work ends.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::future::{join, try_join_all};

use super::containers::Containers;
use super::host::Host;
use super::plan::SandboxPlan;
use super::session::Sandbox;
use crate::engine::state::Stopped;
use crate::sandbox::images::Images;

impl Host<'_> {
    /// `work` gets a sandbox whose control plane is ready, and whose operator has not been started.
    pub(super) async fn in_sandbox<T>(
        &self,
        plan: &SandboxPlan,
        work: impl AsyncFnOnce(&mut Sandbox) -> Result<T>,
    ) -> Result<T> {
        let containers = Containers::new(self.driver)?;
        let all = async {
            // What an earlier run has left is in nobody's way, so a failure to remove it stops nothing.
            let (ids, _) = join(self.obtain_images(plan), self.driver.remove_abandoned()).await;
            let (images, ids) = ids?;
            self.live.progress.waiting(Some("starting the sandbox"));
            work(&mut Sandbox::start(self, plan, &containers, &images, ids).await?).await
        };
        let result = tokio::select! {
            result = all => result,
            () = self.interruption() => Err(anyhow!(Stopped::Interrupted)),
        };
        let removed = containers.remove().await;
        self.live.progress.waiting(None);
        if let Err(error) = removed {
            self.live.progress.say(&error.to_string());
        }
        result
    }

    /// The ids of the control plane's images, and of each of the operator's images by its name.
    async fn obtain_images(&self, plan: &SandboxPlan) -> Result<(Images, HashMap<String, String>)> {
        let progress = self.live.progress;
        let mut images = self.images.clone();
        let of_plane = images.by_key().map(async |(key, image)| {
            *image = self.driver.obtain(image, Some(key), progress).await?;
            anyhow::Ok(())
        });
        let of_operator = plan.images().map(async |(image, _)| {
            let id = self.driver.obtain(image, None, progress).await?;
            anyhow::Ok((image.clone(), id))
        });
        let (_, ids) = futures::try_join!(try_join_all(of_plane), try_join_all(of_operator))?;
        Ok((images, ids.into_iter().collect()))
    }

    async fn interruption(&self) {
        while !self.live.is_interrupted() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}
