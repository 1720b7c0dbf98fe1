"""A target graph in the making."""

from docctx.transfer.graphs.graph import Link, Node


class Draft:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.links: list[Link] = []
        self.arguments: list[dict[str, Link]] = []
        """For each node, its links by role."""

    def add_node(self, node: Node) -> int:
        self.nodes.append(node)
        self.arguments.append({})
        return len(self.nodes) - 1

    def add_link(self, link: Link) -> None:
        self.links.append(link)
        self.arguments[link.start][link.role] = link

    def are_linked(self, one: int, other: int) -> bool:
        return any(link.end == other for link in self.arguments[one].values()) or any(
            link.end == one for link in self.arguments[other].values()
        )
