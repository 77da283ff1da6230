// WordPress, PHP and MariaDB from Debian. A job publishes a post whose title is the marker.
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { type App, callApp, KNOWN, PASSWORD, USER } from "./app.ts";
import { copyUnpacked, installOnce, locate, unpackDebs } from "./install.ts";
import { findFreePort, makeFolder, runProgram, startServer } from "./processes.ts";

const PACKAGES = "wordpress wordpress-theme-twentytwentythree php-cli php-mysql php-xml php-mbstring mariadb-server";
const EXTENSIONS = "mysqlnd mysqli xml dom mbstring ctype iconv fileinfo tokenizer";

/** What differs between starts comes from the environment, so the site's folder is never written to. */
const CONFIG = `<?php
define('DB_NAME', 'site');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:' . getenv('SITE_SOCKET'));
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', getenv('SITE_URL'));
define('WP_SITEURL', WP_HOME);
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
`;

/** The user has closed the editor's welcome guide before. To close it saves a preference, which is another job. */
const SEED = `
define('WP_INSTALLING', true);
function wp_new_blog_notification() {}
require $argv[1] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
$user = wp_install('Office', '${USER}', 'ops@example.test', false, '', '${PASSWORD}')['user_id'];
update_option('show_avatars', 0);
update_option('default_pingback_flag', 0);
update_user_meta($user, 'wp_persisted_preferences', ['core/edit-post' => ['welcomeGuide' => false]]);
wp_insert_post(['post_title' => '${KNOWN.text}', 'post_status' => 'publish', 'post_author' => $user]);`;

/** To open the editor makes an empty auto-draft, by a GET. */
const CONTENT = `
  SELECT ID, post_type, post_status, post_title, post_content FROM site.wp_posts WHERE post_status != 'auto-draft';
  SELECT * FROM site.wp_comments`;

async function install(root: string): Promise<void> {
  await unpackDebs(root, PACKAGES.split(" "));
  const site = join(root, "site");
  copyUnpacked(root, "/usr/share/wordpress", site);
  copyUnpacked(root, "/var/lib/wordpress/wp-content", join(site, "wp-content"));
  rmSync(join(site, "wp-config.php"), { force: true });
  writeFileSync(join(site, "wp-config.php"), CONFIG);
}

function findPhp(root: string): { php: string; flags: string[] } {
  const version = readdirSync(locate(root, "/usr/lib/php")).find((name) => /^\d{8}$/.test(name));
  const library = (name: string) => locate(root, `/usr/lib/php/${version}/${name}.so`);
  const settings = [
    ...EXTENSIONS.split(" ").map((name) => `extension=${library(name)}`),
    `zend_extension=${library("opcache")}`,
    "opcache.validate_timestamps=0",
    "display_errors=0",
    "log_errors=1",
  ];
  const release = readdirSync(locate(root, "/usr/lib/php")).find((name) => /^\d+\.\d+$/.test(name));
  return { php: locate(root, `/usr/bin/php${release}`), flags: ["-n", ...settings.flatMap((one) => ["-d", one])] };
}

export async function startWordPress(): Promise<App> {
  const root = await installOnce("wordpress", install);
  const cwd = makeFolder("wordpress");
  const host = `127.0.0.1:${await findFreePort()}`;
  const [url, socket, site] = [`http://${host}`, join(cwd, "db.sock"), join(root, "site")];
  const system = `${process.arch === "arm64" ? "aarch64" : "x86_64"}-linux-gnu`;
  const LD_LIBRARY_PATH = ["usr/lib", "lib"].map((folder) => join(root, folder, system)).join(":");
  const env = { ...process.env, LD_LIBRARY_PATH, SITE_URL: url, SITE_SOCKET: socket, PHP_CLI_SERVER_WORKERS: "4" };
  const options = { cwd, env };

  const daemon = locate(root, "/usr/sbin/mariadbd");
  const place = [`--basedir=${join(daemon, "../..")}`, `--datadir=${join(cwd, "db")}`, `--user=${userInfo().username}`];
  const server = ["--no-defaults", ...place, "--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=8M"];
  const access = ["--skip-test-db", "--auth-root-authentication-method=normal"];
  await runProgram(locate(root, "/usr/bin/mariadb-install-db"), [...server, ...access], options);
  const client = ["--no-defaults", "--user=root", `--socket=${socket}`, "--skip-column-names", "--execute"];
  const query = (statement: string) => runProgram(locate(root, "/usr/bin/mariadb"), [...client, statement], options);
  const create = () => query("CREATE DATABASE site");
  await startServer(daemon, [...server, "--skip-networking", `--socket=${socket}`], { ...options, probe: create });

  const { php, flags } = findPhp(root);
  await runProgram(php, [...flags, "-r", SEED, site], options);
  const probe = () => callApp(`${url}/wp-login.php`);
  await startServer(php, [...flags, "-S", host, "-t", site], { ...options, probe });
  return {
    url,
    prepare: async () => `${url}/wp-admin/post-new.php`,
    async find(marker) {
      const posts = `site.wp_posts WHERE post_type = 'post' AND post_status = 'publish' AND post_title = '${marker}'`;
      return { writes: Number(await query(`SELECT count(*) FROM ${posts}`)), partial: 0 };
    },
    readContent: () => query(CONTENT),
  };
}
