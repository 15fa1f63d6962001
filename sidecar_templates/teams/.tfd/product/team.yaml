name: Product team
purpose: Deliver features that span the server and its interface
members:
  - backend
  - frontend
  - reviewer
# Leave one receipt for each delivery, until the team has a wiki.
trace: delivery_receipt
