"""Ordinary life, none of which should page.

A routine is a generator. It installs its objects, and then yields the minutes to wait before each of its next steps.
The waits differ, so that the routines meet in ever new combinations.
"""

from collections.abc import Callable, Iterator
from itertools import count, cycle

from neighbours.api import Api
from neighbours.manifests import (
    authority,
    budget,
    canary,
    certificate,
    cron_job,
    ingress,
    manifest,
    namespace,
    node_pool,
    pods,
    service,
    workload,
)

Steps = Iterator[float]


def platform(api: Api) -> Steps:
    """The agent on every node is upgraded."""

    def agent(version: int) -> dict[str, object]:
        everywhere = [{"operator": "Exists"}]
        return pods("agent", "50m", version, tolerations=everywhere, priorityClassName="system-node-critical")

    agents = workload("DaemonSet", "kube-system/agent", agent(1))
    dns = pods("dns", "100m", priorityClassName="system-cluster-critical")
    api.apply(
        manifest("KWOKNodeClass", "default", nodeRegistrationDelay="40s"),  # about as long as a cloud's machine boots
        node_pool("general", 2, 4, 8, dedicated=False),
        manifest("ClusterIssuer", "self-signed", selfSigned={}),
        agents,
        workload("Deployment", "kube-system/dns", dns, replicas=2),
        service("kube-system/dns"),
        budget("kube-system/dns"),
    )
    for version in count(2):
        yield 43
        api.edit(agents, template=agent(version))


def traffic(api: Api) -> Steps:
    """Traffic rises and falls, and Karpenter adds nodes and consolidates them."""
    front = workload("Deployment", "store/front", pods("front", "1"), replicas=3)
    api.apply(front, service("store/front"), ingress("store/front"))
    api.apply(workload("Deployment", "store/admin", replicas=1), service("store/admin"))
    for minutes, replicas in cycle([(2, 10), (4, 18), (5, 6), (4, 3), (8, 14), (6, 3)]):
        yield minutes
        api.edit(front, replicas=replicas)


def releases(api: Api) -> Steps:
    """A Deployment and a StatefulSet are updated."""
    server = workload("Deployment", "accounts/server", replicas=3)
    database = workload("StatefulSet", "accounts/database", replicas=3, serviceName="database")
    api.apply(server, service("accounts/server"), database, service("accounts/database"), budget("accounts/database"))
    for version in count(2):
        yield 9
        api.edit(server, template=pods("server", version=version))
        yield 14
        api.edit(database, template=pods("database", version=version))


def node_images(api: Api) -> Steps:
    """A NodePool gets a new image, and Karpenter replaces the nodes that have drifted."""
    pool = node_pool("search", 4)
    shards = workload("Deployment", "search/shard", pods("shard", "1500m", pool="search"), replicas=6)
    api.apply(pool, shards, service("search/shard"), budget("search/shard"))
    yield 5
    for image in count(2):
        api.edit(pool, template={"metadata": {"labels": {"example.com/image": str(image)}}})
        yield 31


def batches(api: Api) -> Steps:
    """A pool grows from nothing for a queue's workers, and goes back to nothing."""
    encoders = workload("Deployment", "video/encoder", pods("encoder", "3", pool="video"), replicas=0)
    api.apply(node_pool("video", 4), encoders)
    for minutes, replicas in cycle([(3, 4), (6, 0), (10, 2), (4, 0), (5, 0)]):
        yield minutes
        api.edit(encoders, replicas=replicas)


def placeholders(api: Api) -> Steps:
    """Builds preempt the placeholder pods that keep room for them."""
    spare = pods("spare", "1500m", pool="builds", priorityClassName="spare", terminationGracePeriodSeconds=0)
    builders = workload("Deployment", "builds/builder", pods("builder", "1500m", pool="builds"), replicas=0)
    api.apply(manifest("PriorityClass", "spare") | {"value": -1}, node_pool("builds", 8), builders)
    api.apply(workload("Deployment", "headroom/spare", spare, replicas=5))
    for minutes, replicas in cycle([(1, 5), (4, 0), (4, 8), (5, 0), (3, 0)]):
        yield minutes
        api.edit(builders, replicas=replicas)


def descheduling(api: Api) -> Steps:
    """The descheduler evicts an old pod every minute."""
    api.apply(workload("Deployment", "scrapers/scraper", replicas=4), service("scrapers/scraper"))
    yield from ()


def argo_releases(api: Api) -> Steps:
    """Argo Rollouts takes a canary through a long pause, and promotes a blue-green release."""
    steps = [{"setWeight": 25}, {"pause": {"duration": "11m"}}, {"setWeight": 75}, {"pause": {"duration": "1m"}}]
    cart = workload("Rollout", "cart/cart", replicas=4, strategy={"canary": {"steps": steps}})
    blue_green = {"activeService": "site", "previewService": "site-preview", "autoPromotionSeconds": 180}
    site = workload("Rollout", "site/site", replicas=2, strategy={"blueGreen": blue_green})
    api.apply(service("cart/cart"), cart)
    api.apply(service("site/site"), service("site/site-preview", "site"), ingress("site/site"), site)
    for version in count(2):
        yield 2
        api.edit(cart, template=pods("cart", version=version))
        yield 4
        api.edit(site, template=pods("site", version=version))
        yield 15


def flagger_releases(api: Api) -> Steps:
    """Flagger tries five releases at once, promotes them, and scales their Deployments back to nothing."""
    apps = ("feed", "likes", "photos", "profiles", "stories")
    deployments = {app: workload("Deployment", f"social/{app}", pods(app, "100m"), replicas=1) for app in apps}
    api.apply(*deployments.values(), *(canary(f"social/{app}") for app in apps))
    yield 4
    for version in count(2):
        for app, deployment in deployments.items():
            api.edit(deployment, template=pods(app, "100m", version))
        yield 26


def renewals(api: Api) -> Steps:
    """Certificates are renewed by cert-manager."""
    api.apply(authority("cert-manager/root"), manifest("ClusterIssuer", "company", ca={"secretName": "root-tls"}))
    api.apply(*(certificate(f"edge/{name}", "company", "ClusterIssuer") for name in ("www", "api", "static")))
    yield from ()


def schedules(api: Api) -> Steps:
    """CronJobs run."""
    api.apply(cron_job("reports/totals", "*/5 * * * *", 30), cron_job("reports/backup", "7,27,47 * * * *", 200))
    yield from ()


def previews(api: Api) -> Steps:
    """A namespace with an app and its certificate is made for a review, and deleted."""
    for number in count(1):
        yield 3
        name = f"preview-{number}"
        app = f"{name}/app"
        api.apply(namespace(name), workload("Deployment", app, replicas=2), service(app), ingress(app))
        api.apply(certificate(app, "company", "ClusterIssuer"))
        yield 10
        api.delete(namespace(name))


# Each routine, with the namespaces that exist for it from the start.
ROUTINES: dict[Callable[[Api], Steps], list[str]] = {
    platform: ["kube-system"],
    traffic: ["store"],
    releases: ["accounts"],
    node_images: ["search"],
    batches: ["video"],
    placeholders: ["builds", "headroom"],
    descheduling: ["scrapers"],
    argo_releases: ["cart", "site"],
    flagger_releases: ["social"],
    renewals: ["cert-manager", "edge"],
    schedules: ["reports"],
    previews: [],
}
