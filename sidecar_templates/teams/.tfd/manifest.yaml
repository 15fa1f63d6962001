# Each name is a folder beside this file.
teams:
  - product
