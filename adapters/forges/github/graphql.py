"""The GraphQL queries about Projects, and the parts of GitHub's replies to them that are read."""

from datetime import datetime
from typing import Generic, TypeVar

from pydantic import AliasChoices, ConfigDict, Field
from pydantic.alias_generators import to_camel

from a2d2.domain.value import Value

Node = TypeVar("Node")

# An issue has at most 100 labels and 10 assignees. Enterprise servers that lack dependencies would refuse a query
# that names them, so whether an issue is blocked is asked of its repository.
CARDS = """
query Cards($owner: String!, $number: Int!, $after: String) {
  viewer { login }
  repositoryOwner(login: $owner) {
    ... on ProjectV2Owner {
      projectV2(number: $number) {
        title
        items(first: 100, after: $after) {
          pageInfo { hasNextPage endCursor }
          nodes {
            isArchived
            fieldValues(first: 50) {
              nodes {
                ... on ProjectV2ItemFieldValueCommon { field { ... on ProjectV2FieldCommon { name dataType } } }
                ... on ProjectV2ItemFieldTextValue { text }
                ... on ProjectV2ItemFieldNumberValue { number }
                ... on ProjectV2ItemFieldDateValue { date }
                ... on ProjectV2ItemFieldSingleSelectValue { name }
                ... on ProjectV2ItemFieldIterationValue { title }
              }
            }
            type
            content {
              ... on DraftIssue { title assignees(first: 10) { nodes { login } } }
              ... on Issue { title number url createdAt closed repository { name owner { login } } }
              ... on PullRequest { title number url createdAt closed isDraft repository { name owner { login } } }
              ... on Labelable { labels(first: 100) { nodes { name } } }
              ... on Assignable { assignees(first: 10) { nodes { login } } }
            }
          }
        }
      }
    }
  }
}
"""

# A separate query, because older Enterprise servers refuse any query that names this argument.
FILTERED_CARDS = CARDS.replace("$after: String", "$after: String, $filter: String").replace(
    "after: $after", "after: $after, query: $filter"
)

VIEWS = """
query Views($owner: String!, $number: Int!) {
  viewer { login }
  repositoryOwner(login: $owner) {
    ... on ProjectV2Owner {
      projectV2(number: $number) {
        title
        views(first: 100) {
          nodes {
            number name filter
            fields(first: 100) { nodes { ...field } }
            groupByFields(first: 1) { nodes { ...field ...options } }
            verticalGroupByFields(first: 1) { nodes { ...field ...options } }
            sortByFields(first: 1) { nodes { direction field { ...field } } }
          }
        }
      }
    }
  }
}
fragment field on ProjectV2FieldCommon { name dataType }
fragment options on ProjectV2SingleSelectField { options { name } }
"""

PROJECTS = """
query Projects { viewer { login ...projects organizations(first: 100) { nodes { login ...projects } } } }
fragment projects on ProjectV2Owner { projectsV2(first: 100) { nodes { number title closed } } }
"""


class _Reply(Value):
    model_config = ConfigDict(alias_generator=to_camel)


class Nodes(_Reply, Generic[Node]):
    nodes: list[Node | None]


class _Account(_Reply):
    login: str


class _Label(_Reply):
    name: str


class _Repository(_Reply):
    name: str
    owner: _Account


class _Draft(_Reply):
    title: str
    assignees: Nodes[_Account]


class Issue(_Draft):
    number: int
    url: str
    created_at: datetime
    closed: bool
    repository: _Repository
    labels: Nodes[_Label] | None
    is_draft: bool = False


class _Field(_Reply):
    name: str
    data_type: str
    options: tuple[_Label, ...] = ()


class _FieldValue(_Reply):
    """An item's value in one field. Empty for what the issue itself holds, such as its labels."""

    field: _Field | None = None
    value: str | float | None = Field(None, validation_alias=AliasChoices("text", "number", "date", "name", "title"))


class _Order(_Reply):
    direction: str
    field: _Field


class View(_Reply):
    number: int
    name: str
    filter: str | None
    fields: Nodes[_Field] | None
    group_by_fields: Nodes[_Field] | None
    vertical_group_by_fields: Nodes[_Field] | None
    sort_by_fields: Nodes[_Order] | None


class Item(_Reply):
    is_archived: bool
    field_values: Nodes[_FieldValue]
    type: str
    content: Issue | _Draft | None


class _PageInfo(_Reply):
    has_next_page: bool
    end_cursor: str | None


class _Items(Nodes[Item]):
    page_info: _PageInfo


class Project(_Reply):
    title: str
    items: _Items | None = None
    views: Nodes[View] | None = None


class _Owner(_Reply):
    project_v2: Project | None


class _Data(_Reply):
    viewer: _Account
    repository_owner: _Owner | None


class Error(_Reply):
    type: str = ""
    message: str
    path: list[str | int] = []


class Answer(_Reply):
    data: _Data | None = None
    errors: tuple[Error, ...] = ()


class _Heading(_Reply):
    number: int
    title: str
    closed: bool


class _Holder(_Account):
    projects_v2: Nodes[_Heading]


class _Viewer(_Holder):
    organizations: Nodes[_Holder]


class _Holdings(_Reply):
    viewer: _Viewer


class Listing(_Reply):
    data: _Holdings | None = None
    errors: tuple[Error, ...] = ()
