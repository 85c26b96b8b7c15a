//! A pull request that edits one of many Helm releases, beside rendering them all.

use std::process::Command;

use crate::bench::{Bench, Failure, ensure};

const RELEASES: usize = 200;
const ORIGIN: &str = "https://git.example.com/shop/deploy.git";

pub fn audit(bench: &Bench) -> Result<(), Failure> {
    bench.list("small.json", (0..10).map(crate::fleet::node))?;
    let shell = |script: &str| {
        let mut command = bench.under_stopwatch();
        command.args(["sh", "-ec", script]);
        command
    };
    let prepare = |mut command: Command| match command.output()? {
        output if output.status.success() => Ok(()),
        output => Err(Failure::from(String::from_utf8_lossy(&output.stderr))),
    };
    prepare(shell("rm -rf repo; mkdir -p repo/apps repo/values; helm create repo/chart"))?;
    for number in 0..RELEASES {
        bench
            .write(&format!("repo/values/{number}.yaml"), "resources: {requests: {cpu: 100m}}\n")?;
        bench.write(&format!("repo/apps/{number}.yaml"), &application(number))?;
    }
    let commit = "git -c user.name=bench -c user.email=bench@example.com commit -qm first";
    prepare(shell(&format!(
        "cd repo; git init -qb main; git remote add origin {ORIGIN}; git add .; {commit}"
    )))?;
    bench.write("repo/values/7.yaml", "resources: {requests: {cpu: 900}}\n")?;

    let all = "cd repo; for file in values/*; do helm template app chart --values $file; done";
    let helm = bench.measure_command(|| shell(all), &[0])?;
    let audit = format!(
        "cd repo; exec {} audit --base main --change apps --from ../small.json -o json",
        bench.binary.display()
    );
    let ours = bench.measure_command(|| shell(&audit), &[1])?;
    let report = bench.report()?;
    let findings = report["findings"].as_array().into_iter().flatten();
    ensure(
        "findings on the edit",
        findings.filter(|it| it["location"]["file"] == "values/7.yaml").count(),
        1,
    )?;
    helm.print(&format!("helm template of {RELEASES} releases"));
    ours.print(&format!(
        "audit --base of an edit to one, {:.3} times that",
        ours.seconds / helm.seconds
    ));
    Ok(())
}

fn application(number: usize) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: app-{number}, namespace: argocd}}
spec:
  source: {{repoURL: '{ORIGIN}', path: chart, helm: {{valueFiles: [/values/{number}.yaml]}}}}
  destination: {{server: 'https://kubernetes.default.svc', namespace: default}}
"
    )
}
